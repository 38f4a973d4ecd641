package main

import . "github.com/winnow/winnow/gen/a64"

func init() {
	neonFamily("select", func() {
		neonSelect()
		neonArgMax()
		neonMaxAbs()
	})
}

func neonSelect() {
	neonBase.kernel("Select", selectSignature, selectDoc)
	values, position, out, count := Base("values"), Integer("first"), Base("out"), Constant(0)
	threshold, v, bits, at, oneBitEach := Broadcast("threshold"), Vecs(4), Reg(), Reg(), Constant(0x1111111111111111)
	While("step", Length("values"), floatStep, func() {
		Load(values, v...)
		for _, x := range v {
			FCMGT(x, threshold, x)
		}
		// Each lane's result narrows to a nibble.
		narrowToBytes(v)
		SHRNBy4(v[0], v[0])
		Emit("FMOVD %s, %v", v[0].F(), bits)
		Emit("BIC %v, %v, %v", bits, oneBitEach, bits)
		appendPlaces(bits, 2, position, out, count, at)
		Emit("ADD $%d, %v", floatStep, position)
	})
	Emit("MOVD %v, %s", count, Return(0))
	Emit("RET")
}

// neonArgMax works as argMax does, and takes its tail an element at a time.
func neonArgMax() {
	neonBase.kernel("ArgMax", argMaxSignature, argMaxDoc)
	values, left := Base("values"), Length("values")
	best, places, at, step, v, mask := Splat(minusInfinity), Splat(0), Words(0, 1, 2, 3), Splat(4), Vec(), Vec()
	consider := func() {
		FCMGT(mask, v, best)
		BIT(best, v, mask)
		BIT(places, at, mask)
		ADD32(at, at, step)
	}
	While("vector", left, 4, func() {
		Load(values, v)
		consider()
	})
	Emit("ADD $4, %v", left)
	Emit("VDUP %v.S[0], %v.S4", at, at)
	Emit("VUSHR $2, %v.S4, %v.S4", step, step)
	While("element", left, 1, func() {
		Emit("VLD1R.P 4(%v), [%v.S4]", values, v)
		consider()
	})
	FMAXV(v, best)
	Emit("VDUP %v.S[0], %v.S4", v, v)
	FCMGT(mask, v, best)
	UMAX32(places, places, mask)
	UMINV32(places, places)
	Emit("FMOVS %s, %s", places.F(), Return(0))
	Emit("RET")
}

func neonMaxAbs() {
	neonBase.kernel("MaxAbs", maxAbsSignature, maxAbsDoc)
	values, magnitude, best, v := Base("values"), Splat(0x7fffffff), Vecs(4), Vecs(4)
	Clear(best...)
	While("step", Length("values"), floatStep, func() {
		Load(values, v...)
		for i, x := range v {
			AND(x, x, magnitude)
			UMAX32(best[i], best[i], x)
		}
	})
	foldHalves(best, func(low, high V) { UMAX32(low, low, high) })
	UMAXV32(best[0], best[0])
	Emit("FMOVS %s, %s", best[0].F(), Return(0))
	Emit("RET")
}
