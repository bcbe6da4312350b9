"""The README and docs/: the commands that they show work, and their links lead somewhere."""
import re

import pytest

from harness import BUILD, ROOT, Experiment, execute, hotloop

README, WALKTHROUGH = ROOT / "README.md", ROOT / "docs" / "walkthrough.md"
PAGES = [README, *sorted((ROOT / "docs").glob("*.md"))]
FENCED = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)

# Shown commands that cannot run here, and why. Any other must run, and succeed.
NOT_RUN = {
    "scripts/demo": "it installs packages and builds in the checkout; the walk-through has its commands",
    "scripts/test": "it runs this test",
    "cmake -S . -B build && cmake --build build -j8 && cmake --install build --prefix ~/.local":
        "a whole build takes minutes; CI installs from a fresh clone",
    "xdg-open heat.hotloop/report.html": "it needs a desktop; test_page.py opens pages in Chromium",
    "srun hotloop run -o job.hotloop -- ./app": "it needs Slurm, which test_cluster.py starts",
}


def shown_commands(page):
    """Every line of a block of `sh`, and in any other block those after a prompt."""
    for language, block in FENCED.findall(page.read_text()):
        for line in block.splitlines():
            if line and language == "sh" or line.startswith("$ "):
                yield re.sub(r"\s+# .*", "", line.removeprefix("$ "))


def test_the_commands_of_the_walkthrough_and_the_readme_work(tmp_path):
    commands = dict.fromkeys([*shown_commands(WALKTHROUGH), *shown_commands(README)])
    assert set(NOT_RUN) <= set(commands)
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    (tmp_path / "Makefile").write_text("heat.o: examples/heat.c\n\tmpicc -c $<\n")
    script = "".join(f"{command}\n" for command in commands if command not in NOT_RUN)

    # Open MPI refuses root, and more ranks than cores.
    result = execute("bash", "-euxo", "pipefail", "-c", f'PATH="{BUILD}:$PATH"\n{script}', cwd=tmp_path, timeout=300,
                     env={"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
                          "OMPI_MCA_rmaps_base_oversubscribe": "1"})
    assert result.returncode == 0, result.stderr[-2000:]

    before, after = Experiment(tmp_path / "heat.hotloop"), Experiment(tmp_path / "balanced.hotloop")
    assert "rank-imbalance" in [row["code"] for row in before.table("findings")]
    assert after.summary()["load_balance_pct"] > before.summary()["load_balance_pct"] + 10
    by_layer = Experiment(tmp_path / "mended.hotloop").functions()["soak_by_layer"]
    assert by_layer["inclusive_flops"] == after.functions()["soak_by_ring"]["inclusive_flops"] > 0


@pytest.mark.parametrize("command", ["run", "build", "report", "compare", "export", "loops", "doctor"])
def test_every_option_that_is_shown_exists(command):
    known = set(re.findall(r"--[a-z-]+", hotloop("help", command).stdout))
    for page in PAGES:
        for arguments in re.findall(rf"hotloop {command} ([^`|#\n]*)", page.read_text()):
            own = f" {arguments} ".split(" -- ")[0]
            assert set(re.findall(r"--[a-z-]+", own)) <= known, f"{page.name}: {arguments}"


def prose(page):
    return FENCED.sub("", page.read_text())


def anchors(page):
    """As GitHub makes them of the headings."""
    found = set()
    for heading in re.findall(r"^#+ (.*)", prose(page), re.MULTILINE):
        name = re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
        found.add(next(each for each in (name, *(f"{name}-{n}" for n in range(1, 99))) if each not in found))
    return found


def links(page):
    """The file and the anchor of each link within the project."""
    for target in re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`\n]*`", "", prose(page))):
        if "://" not in target:
            path, _, anchor = target.partition("#")
            yield (page.parent / path).resolve() if path else page, anchor


def test_links_resolve():
    assert [f"{page.name}: {path.name}#{anchor}" for page in PAGES for path, anchor in links(page)
            if not path.exists() or anchor and anchor not in anchors(path)] == []


def test_the_readme_lists_every_page():
    assert set(PAGES) - {path for path, _ in links(README)} == {README}
