// Package view reinterprets memory without copying. It is the module's only use of unsafe.
//
// Part files are little-endian, and so must the host be.
package view

import "unsafe"

// As views b as a slice of T, dropping a trailing partial element. T must hold no pointers,
// and b must be aligned for it, as every section is.
func As[T any](b []byte) []T {
	var zero T
	n := len(b) / int(unsafe.Sizeof(zero))
	if n == 0 {
		return nil
	}
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(b))), n)
}

// Bytes views s as its bytes. T must hold no pointers.
func Bytes[T any](s []T) []byte {
	var zero T
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(s))), len(s)*int(unsafe.Sizeof(zero)))
}

// String views b as a string. b must not change while the string is in use.
func String(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

// StringBytes views s as bytes, which must not be written.
func StringBytes(s string) []byte { return unsafe.Slice(unsafe.StringData(s), len(s)) }

// Address returns where b starts in memory.
func Address(b []byte) uintptr { return uintptr(unsafe.Pointer(unsafe.SliceData(b))) }

// CacheLine is the alignment of sections and of Aligned's result.
const CacheLine = 64

// Aligned returns n zero bytes that start on a cache line.
func Aligned(n int) []byte {
	b := make([]byte, n+CacheLine)
	skip := int(-Address(b) % CacheLine)
	return b[skip : skip+n : skip+n]
}
