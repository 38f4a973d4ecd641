package winnow_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/winnow/winnow"
)

func ExampleParseFilter() {
	ctx := context.Background()
	ix, err := winnow.OpenMemory(winnow.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer ix.Close() //nolint:errcheck // nothing is lost from memory
	err = ix.Put(ctx,
		winnow.Document{ID: "a", Attrs: map[string]winnow.Value{"price": winnow.Int(30), "colour": winnow.String("red")}},
		winnow.Document{ID: "b", Attrs: map[string]winnow.Value{"price": winnow.Float(79.5)}})
	if err != nil {
		log.Fatal(err)
	}

	parsed, _ := winnow.ParseFilter("price < 100 AND colour IS NULL")
	fmt.Println(ix.Count(ctx, parsed))
	fmt.Println(ix.Count(ctx, winnow.And(winnow.Lt("price", 100), winnow.Not(winnow.Exists("colour")))))

	_, err = winnow.ParseFilter("price < cheap")
	fmt.Println(err)
	// Output:
	// 1 <nil>
	// 1 <nil>
	// invalid filter: column 9: syntax error: expected a value (strings go in single quotes), found "cheap"
}

var filterEpoch = time.Date(2024, 1, 1, 0, 0, 0, 0, time.UTC)

// putNumbered commits the documents from lo up to hi, whose attributes all follow from their number.
func putNumbered(t *testing.T, ix *winnow.Index, lo, hi int) {
	t.Helper()
	var docs []winnow.Document
	for n := lo; n < hi; n++ {
		docs = append(docs, winnow.Document{ID: strconv.Itoa(n), Text: map[string]string{"text": "word"}, Attrs: map[string]winnow.Value{
			"n": winnow.Int(int64(n)), "path": winnow.String(fmt.Sprintf("%d/%d", n%2, n)), "odd": winnow.Bool(n%2 == 1),
			"day": winnow.Time(filterEpoch.AddDate(0, 0, n)), "near": winnow.List(winnow.Int(int64(n-1)), winnow.Int(int64(n+1))),
		}})
	}
	if err := ix.Put(t.Context(), docs...); err != nil {
		t.Fatal(err)
	}
}

func numberedIndex(t *testing.T) *winnow.Index {
	t.Helper()
	ix, err := winnow.OpenMemory(winnow.Options{Merge: winnow.MergeOptions{Off: true}})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = ix.Close() })
	putNumbered(t, ix, 0, 3)
	putNumbered(t, ix, 3, 6)
	return ix
}

func passing(t *testing.T, ix *winnow.Index, filter winnow.Filter) (string, error) {
	var result winnow.Result
	err := ix.Search(t.Context(), &winnow.Query{Legs: []winnow.Leg{winnow.TextLeg("text", "word")}, Filter: filter}, &result)
	var ids []string
	for _, hit := range result.Hits {
		ids = append(ids, hit.ID)
	}
	slices.Sort(ids)
	return strings.Join(ids, ""), err
}

func TestFilterConstructors(t *testing.T) {
	type level uint8
	ix := numberedIndex(t)
	for i, c := range []struct {
		filter winnow.Filter
		want   string
	}{
		{winnow.Filter{}, "012345"},
		{winnow.Not(winnow.Filter{}), ""},
		{winnow.Or(), ""},
		{winnow.Eq("n", level(2)), "2"},
		{winnow.Eq("ODD", true), "135"},
		{winnow.In("n", 1.0, 2.5, 4), "14"},
		{winnow.In[string]("path"), ""},
		{winnow.Lt("n", 2), "01"},
		{winnow.Le("n", float32(2)), "012"},
		{winnow.Gt("day", filterEpoch.AddDate(0, 0, 3)), "45"},
		{winnow.Ge("day", "2024-01-04"), "345"},
		{winnow.Between("near", 2, 3), "1234"},
		{winnow.HasPrefix("path", "0/"), "024"},
		{winnow.Or(winnow.IDs("1", "absent"), winnow.IDBitmap(roaring.BitmapOf(4, 99))), "14"},
	} {
		if got, err := passing(t, ix, c.filter); got != c.want || err != nil {
			t.Errorf("case %d: got %q, %v; want %q", i, got, err, c.want)
		}
	}
}

func TestAFaultyFilterIsAnErrorWhereverItIs(t *testing.T) {
	ix := numberedIndex(t)
	unparsed, _ := winnow.ParseFilter("n <")
	for filter, cause := range map[winnow.Filter]error{
		unparsed:                               winnow.ErrFilterSyntax,
		winnow.Eq("m", 1):                      winnow.ErrUnknownAttribute,
		winnow.Eq("n", "1"):                    winnow.ErrAttributeType,
		winnow.Eq("n", math.NaN()):             winnow.ErrAttributeValue,
		winnow.Eq("n", uint64(math.MaxUint64)): winnow.ErrAttributeValue,
	} {
		_, err := passing(t, ix, winnow.Or(winnow.Filter{}, winnow.Not(filter).Prepare()))
		if _, located := errors.AsType[*winnow.FilterError](err); !located || !errors.Is(err, cause) {
			t.Errorf("got %v, want %v", err, cause)
		}
	}
}

func TestAPreparedFilterFollowsWritesAndMerges(t *testing.T) {
	ix, odd := numberedIndex(t), winnow.Eq("odd", true).Prepare()
	check := func(want string, err error) {
		t.Helper()
		if got, failure := passing(t, ix, odd); got != want || errors.Join(err, failure) != nil {
			t.Fatalf("got %q, %v; want %q", got, errors.Join(err, failure), want)
		}
	}
	check("135", nil)
	putNumbered(t, ix, 5, 8)
	check("1357", nil)
	_, err := ix.Delete(t.Context(), "3")
	check("157", err)
	check("157", ix.Compact(t.Context()))
}
