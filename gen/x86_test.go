package main

import (
	"strings"
	"testing"
)

func TestInstructionsBeyondTheTargetAreRefused(t *testing.T) {
	for _, c := range []struct{ kernel, requires, instruction, refusal string }{
		{"AddAVX2", "AVX, AVX2", "VPADDD Y15, Y1, Y1", ""},
		{"AddAVX2", "AVX, AVX2", "VPADDD Y16, Y1, Y1", "uses Y16"},
		{"AddAVX2", "AVX", "VADDPS X1, X31, X1", "uses X31"},
		{"DotAVX2", "AVX512VL, AVX512VNNI", "VPDPBUSD Y0, Y1, Y2", "needs AVX512VL"},
		{"DotAVX512", "AVX512VNNI", "VPDPBUSD Z0, Z1, Z2", "needs AVX512VNNI"},
		{"DotAVX512Dot", "AVX512VNNI", "VPDPBUSD Z0, Z1, Z20", ""},
		{"MoveAVX2", "SSE", "MOVSS x+0(FP), X0", "mixes SSE"},
	} {
		err := checkInstructions("\n// Requires: " + c.requires + "\nTEXT ·" + c.kernel + "(SB), $0-0\n\t" + c.instruction + "\n\tRET\n")
		if (err == nil) != (c.refusal == "") || err != nil && !strings.Contains(err.Error(), c.refusal) {
			t.Errorf("%s in %s: got %v, want %q", c.instruction, c.kernel, err, c.refusal)
		}
	}
}
