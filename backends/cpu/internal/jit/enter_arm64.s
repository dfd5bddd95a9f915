//go:build (linux || (darwin && !ios)) && !nojit

#include "textflag.h"

// func enter(code *byte, f *Frame)
TEXT ·enter(SB), NOSPLIT|NOFRAME, $0-16
	MOVD code+0(FP), R1
	MOVD f+8(FP), R0
	ISB  $15            // another core may have written the code
	JMP  (R1)

// func cacheType() uint64
TEXT ·cacheType(SB), NOSPLIT|NOFRAME, $0-8
	MRS  CTR_EL0, R0
	MOVD R0, ret+0(FP)
	RET

// func cleanData(address *byte)
TEXT ·cleanData(SB), NOSPLIT|NOFRAME, $0-8
	MOVD address+0(FP), R0
	DC   CVAU, R0
	DSB  $11               // ISH
	RET

// func invalidateInstructions(address *byte)
TEXT ·invalidateInstructions(SB), NOSPLIT|NOFRAME, $0-8
	MOVD address+0(FP), R0
	DSB  $11               // ISH
	WORD $0xD50B7520       // IC IVAU, R0
	DSB  $11
	RET
