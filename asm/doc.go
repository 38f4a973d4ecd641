// Package asm holds the assembly kernels that ../gen generates, and their declarations.
//
// Nothing here checks a length or a processor feature: call package kernels instead. Every
// function is declared in every build, so that one switch can dispatch among them; where its
// assembly is not built, it panics.
package asm
