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
		laneNibbles(v, bits)
		Emit("BIC %v, %v, %v", bits, oneBitEach, bits)
		Emit("CBZ %v, next", bits)
		Label("bit")
		firstLane(bits, position, at)
		Emit("MOVW %v, (%v)(%v<<2)", at, out, count)
		Emit("ADD $1, %v", count)
		Emit("SUB $1, %v, %v", bits, at)
		Emit("ANDS %v, %v", at, bits)
		Emit("BNE bit")
		Label("next")
		Emit("ADD $%d, %v", floatStep, position)
	})
	Emit("MOVD %v, %s", count, Return(0))
	Emit("RET")
}

// neonGreatest folds the slice values, four vectors at a time, and then those four into one.
func neonGreatest(start uint32, pick func(best, x V)) V {
	best, v, values := []V{Splat(start), Splat(start), Splat(start), Splat(start)}, Vecs(4), Base("values")
	While("step", Length("values"), floatStep, func() {
		Load(values, v...)
		for i := range v {
			pick(best[i], v[i])
		}
	})
	for _, other := range best[1:] {
		pick(best[0], other)
	}
	return best[0]
}

func neonArgMax() {
	neonBase.kernel("ArgMax", argMaxSignature, argMaxDoc)
	greater := Vec()
	// FMAXNM would let a signalling NaN wipe out the maximum.
	best := neonGreatest(minusInfinity, func(best, x V) {
		FCMGT(greater, x, best)
		BIT(best, x, greater)
	})
	FMAXV(best, best)
	Emit("VDUP %v.S[0], %v.S4", best, best)
	values, position, bits, found, v := Base("values"), Constant(0), Reg(), Constant(-1), Vecs(4)
	While("find", Length("values"), floatStep, func() {
		Load(values, v...)
		for _, x := range v {
			FCMEQ(x, x, best)
		}
		laneNibbles(v, bits)
		Emit("CBNZ %v, found", bits)
		Emit("ADD $%d, %v", floatStep, position)
	})
	Emit("B done")
	Label("found")
	firstLane(bits, position, found)
	Label("done")
	Emit("MOVD %v, %s", found, Return(0))
	Emit("RET")
}

func neonMaxAbs() {
	neonBase.kernel("MaxAbs", maxAbsSignature, maxAbsDoc)
	magnitude := Splat(0x7fffffff)
	best := neonGreatest(0, func(best, x V) {
		AND(x, x, magnitude)
		UMAX32(best, best, x)
	})
	UMAXV32(best, best)
	Emit("FMOVS %s, %s", best.F(), Return(0))
	Emit("RET")
}
