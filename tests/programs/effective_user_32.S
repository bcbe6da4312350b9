/* A 32-bit program that needs no C library. It exits with the low byte of its effective user, plus argc. */
        .globl _start
_start: mov $201, %eax /* geteuid32 */
        int $0x80
        mov (%esp), %ebx
        add %eax, %ebx
        mov $1, %eax /* exit */
        int $0x80
