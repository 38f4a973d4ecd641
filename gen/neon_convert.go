package main

import . "github.com/winnow/winnow/gen/a64"

func init() {
	neonFamily("convert", func() {
		neonRoundBytes()
		neonHalves()
		neonHadamard()
	})
}

// neonConversion loads each 16 elements of src as float32, and stores what convert returns to dst.
func neonConversion(e element, convert func(v []V) []V) {
	dst, src, v := Base("dst"), Base("src"), Vecs(4)
	While("step", Length("src"), floatStep, func() {
		loadFloats(e, src, v)
		Store(dst, convert(v)...)
	})
	Emit("RET")
}

func neonRoundBytes() {
	neonBase.kernel("RoundBytes", roundSignature, convertDoc)
	scale, most, least := Broadcast("scale"), Broadcast("limit"), Vec()
	FNEG(least, most)
	neonConversion(single, func(v []V) []V {
		for _, x := range v {
			FMUL32(x, x, scale)
			FMIN(x, x, most)
			FMAX(x, x, least)
			FCVTNS(x, x) // NaN has come through, and converts to zero
		}
		narrowToBytes(v)
		return v[:1]
	})
}

func neonHalves() {
	neonBase.kernel("ToHalf", toHalfSignature, convertDoc)
	halves := Vecs(2)
	neonConversion(single, func(v []V) []V {
		for i, h := range halves {
			FCVTN(h, v[2*i])
			FCVTNHigh(h, v[2*i+1])
		}
		return halves
	})
	neonBase.kernel("FromHalf", fromHalfSignature, convertDoc)
	neonConversion(half, func(v []V) []V { return v })
}

func neonHadamard() {
	neonBase.kernel("Hadamard64", hadamardSignature, hadamardDoc)
	from, to, v, other := Base("x"), Base("x"), Vecs(16), Vec()
	neighbourSigns, pairSigns := Words(butterflySigns(4, 1)...), Words(butterflySigns(4, 2)...)
	While("block", Length("x"), 64, func() {
		Load(from, v...)
		for _, x := range v {
			Emit("VREV64 %v.S4, %v.S4", x, other)
			FMLA32(other, x, neighbourSigns)
			Emit("VEXT $8, %v.B16, %v.B16, %v.B16", other, other, x)
			FMLA32(x, other, pairSigns)
		}
		for span := 1; span < len(v); span *= 2 {
			for i := range v {
				if i&span == 0 {
					FSUB32(other, v[i], v[i+span])
					FADD32(v[i], v[i], v[i+span])
					Emit("VMOV %v.B16, %v.B16", other, v[i+span])
				}
			}
		}
		Store(to, v...)
	})
	Emit("RET")
}
