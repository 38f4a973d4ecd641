package main

import (
	"context"
	"maps"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/cpu"
)

func TestIndexReplacesByIDAndNumbersTheRest(t *testing.T) {
	fruit(t)
	write(t, "more.jsonl", `{"id": "a", "text": "quince"}`+"\n"+`{"id": 0, "text": "quince jelly"}`)
	succeed(t, "index", "ix", "--docs", "more.jsonl")
	succeed(t, "index", "ix", "--dense", "queries.fbin")
	wantSize(t, "ix", 7, -1)
	if got := search(t, "ix", "quince")[0].ids(); got != "a 0" {
		t.Errorf("got %q", got)
	}
	if got := search(t, "ix", "--dense", "queries.fbin", "--filter", "shop IS NULL", "--exact")[0].ids(); got != "1 2" {
		t.Errorf("generated ids: got %q", got)
	}
}

// cancelledOnceMade is a Ctrl-C that comes as soon as an index is there.
type cancelledOnceMade struct {
	context.Context
	cancel context.CancelFunc
	dir    string
}

func (c cancelledOnceMade) Err() error {
	if files, _ := os.ReadDir(c.dir); len(files) > 0 {
		c.cancel()
	}
	return c.Context.Err()
}

func TestAFailedIndexChangesNothing(t *testing.T) {
	fruit(t)
	writeVectors(t, "nan.fbin", 2, 1, 0, 1, 1, 0, 1, 0, float32(math.NaN()))
	write(t, "broken.jsonl", `{"text": "fine"}`+"\n"+`{"text": `)
	if err := os.Mkdir("empty", 0o700); err != nil {
		t.Fatal(err)
	}
	before := contents(t, ".")
	for _, dir := range []string{"ix", "new", filepath.Join("deep", "new"), "empty"} {
		fail(t, exitFailure, `nan.fbin: row 3: field "dense": value is NaN`, "index", dir, "--dense", "nan.fbin", "--part-rows", "1")
		fail(t, exitFailure, "broken.jsonl:2", "index", dir, "--docs", "broken.jsonl")
		fail(t, exitFailure, "queries.fbin", "index", dir, "--docs", "docs.jsonl", "--dense", "queries.fbin")
		fail(t, exitFailure, "absent.jsonl", "index", dir, "--docs", "absent.jsonl")
		ctx, cancel := context.WithCancel(t.Context())
		if o := runWith(cancelledOnceMade{ctx, cancel, dir}, "index", dir, "--docs", "docs.jsonl"); o.status != exitFailure || o.stderr != "winnow: interrupted\n" {
			t.Errorf("interrupted: %+v", o)
		}
	}
	fail(t, exitUsage, "dot", "index", "ix", "--dense", "docs.fbin", "--metric", "l2")
	fail(t, exitUsage, "english", "index", "ix", "--docs", "docs.jsonl", "--language", "german")
	fail(t, exitUsage, "klingon", "index", "new", "--docs", "docs.jsonl", "--language", "klingon")
	if after := contents(t, "."); !maps.Equal(before, after) {
		t.Errorf("%d files became %d, or changed", len(before), len(after))
	}
}

func TestAnIndexThroughItsLife(t *testing.T) {
	fruit(t)
	succeed(t, "index", "cut", "--docs", "docs.jsonl", "--part-rows", "1")
	wantSize(t, "cut", 4, 4)
	succeed(t, "compact", "cut")
	wantSize(t, "cut", 4, 1)
	succeed(t, "backup", "cut", "copy")
	succeed(t, "delete", "cut", "a", "absent", "--filter", "price > 5")
	wantSize(t, "cut", 2, -1)
	wantSize(t, "copy", 4, 1)
	fail(t, exitFailure, "no such document", "get", "cut", "a")
	if got, want := succeed(t, "get", "ix", "c", "--vectors"),
		`{"id":"c","stored":{"text":"poached pear","title":"Pears"},"attrs":{"price":6,"shop":"south"},"dense":{"dense":[0,3]}}`+"\n"; got != want {
		t.Errorf("got %s", got)
	}

	succeed(t, "verify", "copy")
	part := decode[winnow.Info](t, succeed(t, "info", "copy", "--format", "json"))[0].PartList[0].File
	path := filepath.Join("copy", part)
	damaged := []byte(contents(t, "copy")[path])
	damaged[len(damaged)/3] ^= 1
	if err := os.Remove(path); err != nil {
		t.Fatal(err)
	}
	write(t, path, string(damaged))
	fail(t, exitFailure, part, "verify", "copy")
}

func TestReadersRunBesideAWriter(t *testing.T) {
	fruit(t)
	writer, err := winnow.Open("ix", winnow.Options{})
	if err != nil {
		t.Fatal(err)
	}
	fail(t, exitFailure, "locked", "delete", "ix", "a")
	fail(t, exitFailure, "locked", "index", "ix", "--docs", "docs.jsonl")
	wantSize(t, "ix", 4, 1)
	if err := writer.Close(); err != nil {
		t.Fatal(err)
	}
}

func TestWrongCallsExitWithTwo(t *testing.T) {
	fruit(t)
	for call, cause := range map[string]string{
		"serch":                                 "search",
		"index":                                 "too few",
		"index new":                             "nothing to index",
		"index new --sparse docs.csr":           "equals sign",
		"index new --docs d --metric manhattan": "cosine, dot, l2",
		"index new --docs d --part-rows 0":      "at least 1",
		"search ix":                             "no query",
		"search ix apple pie":                   `"pie"`,
		"search ix apple --colour":              "--colour",
		"search ix apple -k 0":                  "at least 1",
		"search ix apple --recall 1.5":          "at most 1",
		"search ix apple --recall 0.9 --exact":  "exact",
		"search ix apple --plan guess":          "scan",
		"search ix apple --plan graph":          "dense leg",
		"search ix apple --weight txet=2":       "txet",
		"search ix apple --weight text=-1":      "negative",
		"search ix apple --filter price<":       "column 7",
		"search ix apple --filter cost<4":       "cost",
		"search ix apple --filter shop=4":       "wrong type",
		"delete ix":                             "give ids",
		"delete ix a --filter=":                 "blank",
		"tune ix --queries queries.jsonl":       "qrels",
	} {
		fail(t, exitUsage, cause, strings.Fields(call)...)
	}
	for _, call := range []string{"search new apple", "delete new a", "compact new", "verify new", "info new"} {
		fail(t, exitFailure, "new", strings.Fields(call)...)
	}
	if _, err := os.Stat("new"); err == nil {
		t.Error("a failed call made a directory")
	}
	wantSize(t, "ix", 4, 1)
}

func TestCPUNamesTheLevelFirst(t *testing.T) {
	if first, _, _ := strings.Cut(succeed(t, "cpu"), "\n"); first != cpu.Active().Level.String() {
		t.Errorf("got %q", first)
	}
}
