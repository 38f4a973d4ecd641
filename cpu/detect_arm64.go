//go:build !purego

package cpu

import "github.com/klauspost/cpuid/v2"

func detect() []Target {
	if cpuid.CPU.Supports(cpuid.ASIMDDP) {
		return []Target{{Level: NEON}, {Level: NEON, Dot: true}}
	}
	return []Target{{Level: NEON}}
}
