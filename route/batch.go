package route

// stretch is the part of a batch that belongs to one lane.
type stretch struct {
	lane *lane
	end  int
}

// batch is slots from any number of lanes, with their keys.
type batch struct {
	slots     []uint32
	stretches []stretch
	queue
	bonus []float32 // in a hybrid query, each row's sparse bound as a key
}

func (b *batch) reset() {
	b.slots, b.stretches, b.keys, b.bonus = b.slots[:0], b.stretches[:0], b.keys[:0], b.bonus[:0]
}

// eachLane calls do with each lane's run of the places, which must rise and count from first.
func (b *batch) eachLane(first int, places []uint32, do func(l *lane, places []uint32)) {
	for i := 0; len(places) > 0; i++ {
		s := b.stretches[i]
		for ; s.end <= first+int(places[0]) || i+1 < len(b.stretches) && b.stretches[i+1].lane == s.lane; i++ {
			s = b.stretches[i+1]
		}
		n := len(places)
		if first+int(places[n-1]) >= s.end {
			for n = 1; first+int(places[n]) < s.end; {
				n++
			}
		}
		do(s.lane, places[:n])
		places = places[n:]
	}
}

// copyFrom fills the batch with the eligible rows at the given places of another, which must rise.
func (b *batch) copyFrom(from *batch, places []uint32) {
	b.reset()
	from.eachLane(0, places, func(l *lane, places []uint32) {
		if l.late {
			places, b.places = l.sortOut(from.slots, places, b.places)
		}
		b.slots, b.keys = appendAt(b.slots, from.slots, places), appendAt(b.keys, from.keys, places)
		if len(from.bonus) > 0 {
			b.bonus = appendAt(b.bonus, from.bonus, places)
		}
		b.stretches = append(b.stretches, stretch{l, len(b.slots)})
	})
}

func appendAt[T any](list, from []T, places []uint32) []T {
	list, added := extend(list, len(places))
	for i, place := range places {
		added[i] = from[place]
	}
	return list
}
