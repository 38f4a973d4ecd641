//go:build !unix

package kernels

import "testing"

// protectedPages returns ordinary memory: only Unix builds test against faulting pages.
func protectedPages(_ testing.TB, size int) (memory []byte, free func()) {
	return make([]byte, size), func() {}
}
