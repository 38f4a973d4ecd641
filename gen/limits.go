package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
)

func init() {
	family("limits", func() {
		for _, t := range widths {
			read(t)
		}
	})
}

// read is the yardstick of the benchmarks: no kernel can take its input faster.
func read(t target) {
	const unrolled = 512
	t.kernel("Read", "func(data []byte)", "loads a positive multiple of 512 bytes and does nothing with them.")
	data, left := base("data"), length("data")
	Label("step")
	for at := 0; at < unrolled; at += t.bytes {
		t.load(Mem{Base: data, Disp: at})
	}
	ADDQ(U32(unrolled), data)
	SUBQ(U32(unrolled), left)
	JG(LabelRef("step"))
	ret()
}
