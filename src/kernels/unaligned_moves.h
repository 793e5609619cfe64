#pragma once

// On Windows, g++ aligns the stack to only 16 bytes, yet moves wider vectors to and from it with
// instructions that fault unless they are aligned. These assembler macros replace each by its
// unaligned twin, which is as fast. Unlike the assembler's -muse-unaligned-vector-move, they need
// neither binutils 2.38 nor a flag that R CMD check calls non-portable.
//
// They reach only this file's own assembly, so configure.win keeps it from link-time optimisation.
#if defined(_WIN32) && !defined(__clang__)

#define NSBI_REPLACE_MOVE(aligned, unaligned) \
  __asm__(".macro " #aligned " operands:vararg\n" #unaligned " \\operands\n.endm")

NSBI_REPLACE_MOVE(vmovaps, vmovups);
NSBI_REPLACE_MOVE(vmovapd, vmovupd);
NSBI_REPLACE_MOVE(vmovdqa, vmovdqu);
NSBI_REPLACE_MOVE(vmovdqa32, vmovdqu32);
NSBI_REPLACE_MOVE(vmovdqa64, vmovdqu64);

#endif
