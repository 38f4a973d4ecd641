package ids

import (
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/winnow/winnow/internal/section"
)

func TestTableMatchesAMap(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, n := range []int{1, 2, 3, 4, pieceRows - 1, pieceRows, pieceRows + 1, 20000} {
		var list List
		var given []string
		last, repeats := map[string]uint32{}, 0
		for row := range uint32(n) {
			id := strconv.Itoa(random.IntN(n))
			list.Append(id)
			given, last[id] = append(given, id), row
		}
		var m section.Memory
		Index(list, func(uint32) { repeats++ }).Write(&m)
		table, err := Open(&m, n)
		if err != nil || repeats != n-len(last) {
			t.Fatalf("%d rows: %d repeats, %v", n, repeats, err)
		}
		names := table.Names()
		for i, id := range given {
			want, held := last[strconv.Itoa(i)]
			if row, found := table.Find(NewKey(strconv.Itoa(i))); found != held || found && row != want || names.At(uint32(i)) != id {
				t.Fatalf("%d rows: id or row %d is wrong", n, i)
			}
		}
	}
}
