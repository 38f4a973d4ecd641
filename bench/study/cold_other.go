//go:build !linux

package study

import "errors"

func evict(string) error { return errors.ErrUnsupported }

func deviceBytes() int64 { return 0 }
