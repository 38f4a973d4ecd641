package kernels

import (
	"testing"

	"github.com/winnow/winnow/cpu"
	"github.com/winnow/winnow/internal/view"
)

// runner is a *testing.T or a *testing.B.
type runner[T any] interface {
	Run(name string, f func(T)) bool
}

// everyTarget runs a test or benchmark on each target that the machine has, pure Go included.
func everyTarget[T runner[T]](t T, run func(T)) {
	for _, target := range cpu.Targets() {
		restore := cpu.Use(target)
		t.Run("cpu="+target.String(), run)
		restore()
	}
}

// A fence hands out memory that touches a protected page.
type fence struct {
	tb    testing.TB
	atEnd bool
	free  []func()
}

// bothEnds calls run twice: with the slices from guarded starting right after a protected page,
// and with them ending right before one, which also gives them odd alignments.
func bothEnds(tb testing.TB, run func(*fence)) {
	for _, atEnd := range []bool{false, true} {
		f := &fence{tb: tb, atEnd: atEnd}
		run(f)
		for _, free := range f.free {
			free()
		}
	}
}

// guarded returns a copy of values that lies against a protected page.
func guarded[T any](f *fence, values []T) []T {
	size := len(view.Bytes(values))
	memory, free := protectedPages(f.tb, size)
	f.free = append(f.free, free)
	if f.atEnd {
		memory = memory[len(memory)-size:]
	}
	placed := view.As[T](memory[:size])
	copy(placed, values)
	return placed
}
