/* The plan of the system's libm. */
#include "unit.h"

#include <dlfcn.h>
#include <gnu/lib-names.h>
#include <link.h>

#include "count/planner.h"

static GBytes *plan_of(const char *library, GError **error)
{
    struct link_map *map;

    assert_int_equal(dlinfo(dlopen(library, RTLD_LAZY), RTLD_DI_LINKMAP, &map), 0);
    return planner_plan(map->l_name, error);
}

static GBytes *libm;

TEST(a_file_always_gets_the_same_plan)
{
    g_autoptr(GBytes) again = plan_of(LIBM_SO, NULL);

    assert_true(g_bytes_equal(libm, again));
}

TEST(every_patch_lies_in_a_stretch_and_leads_to_a_place_in_the_code)
{
    const PlanHeader *plan = g_bytes_get_data(libm, NULL);
    const PlanPatch *patches = plan_section(plan, plan->patches);
    const PlanStretch *stretch = plan_section(plan, plan->stretches);
    PlaceState where;

    assert_true(plan->patches.count > 1000);
    for (const PlanPatch *patch = patches; patch < patches + plan->patches.count; patch++) {
        while (patch->address >= stretch->address + stretch->size)
            stretch++;

        assert_in_range(patch->address, stretch->address, stretch->address + stretch->size - PLAN_JUMP_SIZE);
        assert_ptr_equal(plan_patch_from(plan, patch->address), patch);
        assert_true(patch == patches || patch[-1].address + PLAN_JUMP_SIZE <= patch->address);
        assert_int_not_equal(plan_original(plan, patch->target, &where), 0);
        assert_int_equal(where, PLACE_SAME);
    }
}

TEST(damage_is_noticed)
{
    size_t size = g_bytes_get_size(libm);
    g_autofree PlanHeader *plan = memcpy(g_malloc(size), g_bytes_get_data(libm, NULL), size);

    assert_true(plan_is_well_formed(plan, size));
    assert_int_equal(plan_checksum_of(plan, NULL), plan->checksum);
    assert_false(plan_is_well_formed(plan, size - 1));
    assert_false(plan_is_well_formed(plan, sizeof *plan - 1));
    ((uint8_t *)plan)[size - 1] ^= 1;
    assert_int_not_equal(plan_checksum_of(plan, NULL), plan->checksum);
    plan->places.count += 1ull << 62;
    assert_false(plan_is_well_formed(plan, size));
}

TEST(what_is_no_elf_file_is_refused)
{
    g_autoptr(GError) error = NULL;

    assert_null(planner_plan(TEST_PROGRAMS "/truth.h", &error));
    assert_true(g_error_matches(error, PLANNER_ERROR, PLAN_REFUSED));
}

TEST(the_loader_is_never_patched)
{
    g_autoptr(GBytes) plan = plan_of(LD_SO, NULL);

    assert_true(!plan || ((const PlanHeader *)g_bytes_get_data(plan, NULL))->patches.count == 0);
}

static int set_up(void **state G_GNUC_UNUSED)
{
    libm = plan_of(LIBM_SO, NULL);
    return !libm;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_file_always_gets_the_same_plan),
        cmocka_unit_test(every_patch_lies_in_a_stretch_and_leads_to_a_place_in_the_code),
        cmocka_unit_test(damage_is_noticed),
        cmocka_unit_test(what_is_no_elf_file_is_refused),
        cmocka_unit_test(the_loader_is_never_patched),
    };

    return cmocka_run_group_tests(tests, set_up, NULL);
}
