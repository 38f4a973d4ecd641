//go:build !linux

package vfs

func advise([]byte, Access) {}

func populate([]byte, Access) {}
