package cpu

import (
	"os"
	"testing"
)

func TestOverrideOnlyLowers(t *testing.T) {
	haswell := []Target{{Level: Generic}, {Level: AVX2}}
	cascadeLake := []Target{{Level: Generic}, {Level: AVX2}, {Level: AVX512}, {Level: AVX512, Dot: true}}
	for _, c := range []struct {
		targets    []Target
		name, want string
	}{
		{haswell, "", "avx2"},
		{haswell, "generic", "generic"},
		{haswell, "avx512", "avx2"},
		{haswell, "neon", "avx2"},
		{haswell, "fastest", "avx2"},
		{cascadeLake, "avx2", "avx2"},
		{cascadeLake, "avx512", "avx512+dot"},
	} {
		if got := choose(c.targets, c.name).String(); got != c.want {
			t.Errorf("%q among %v chose %s, want %s", c.name, c.targets, got, c.want)
		}
	}
}

// The emulation scripts name the target that each processor model must get.
func TestExpectedTarget(t *testing.T) {
	want := os.Getenv("WINNOW_EXPECT_CPU")
	if want == "" {
		t.Skip("WINNOW_EXPECT_CPU is not set")
	}
	if got := Active().String(); got != want {
		t.Fatalf("picked %s, want %s", got, want)
	}
}
