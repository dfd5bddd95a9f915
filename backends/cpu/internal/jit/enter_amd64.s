//go:build (unix || windows) && !nojit

#include "textflag.h"

// func enter(code *byte, f *Frame)
TEXT ·enter(SB), NOSPLIT|NOFRAME, $0-16
	MOVQ code+0(FP), AX
	MOVQ f+8(FP), DI
	JMP  AX
