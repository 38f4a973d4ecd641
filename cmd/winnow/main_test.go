package main

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// TestMain lets the test binary stand in for the command when it is started under that name.
func TestMain(m *testing.M) {
	if filepath.Base(os.Args[0]) == "winnow" {
		main()
	}
	m.Run()
}

type outcome struct {
	status         int
	stdout, stderr string
}

func runWith(ctx context.Context, args ...string) outcome {
	var stdout, stderr bytes.Buffer
	root := rootCommand()
	root.SetArgs(args)
	root.SetOut(&stdout)
	root.SetErr(&stderr)
	status := execute(ctx, root)
	return outcome{status, stdout.String(), stderr.String()}
}

// succeed runs the command and returns its standard output.
func succeed(t *testing.T, args ...string) string {
	t.Helper()
	o := runWith(t.Context(), args...)
	if o.status != 0 {
		t.Fatalf("winnow %q: status %d: %s", args, o.status, o.stderr)
	}
	return o.stdout
}

// fail checks that the command exits with status, no results, and one line that holds cause.
func fail(t *testing.T, status int, cause string, args ...string) {
	t.Helper()
	o := runWith(t.Context(), args...)
	if o.status != status || o.stdout != "" || strings.Count(o.stderr, "\n") != 1 || !strings.Contains(o.stderr, cause) {
		t.Errorf("winnow %q: got %+v, want status %d and one line with %q", args, o, status, cause)
	}
}

// line is what a script reads of one line of search's JSON.
type line struct {
	Query string
	Hits  []struct {
		ID    string
		Score float64
		Legs  map[string]float64
	}
	Exact, Partial bool
	Plan, Next     string
	Micros         float64
	Stats          map[string]any
	Explanation    any
}

func (l line) ids() string {
	var ids []string
	for _, hit := range l.Hits {
		ids = append(ids, hit.ID)
	}
	return strings.Join(ids, " ")
}

func decode[T any](t *testing.T, text string) (values []T) {
	t.Helper()
	for encoded := range strings.Lines(text) {
		var v T
		if err := json.Unmarshal([]byte(encoded), &v); err != nil {
			t.Fatalf("%s: %v", encoded, err)
		}
		values = append(values, v)
	}
	return values
}

func search(t *testing.T, args ...string) []line {
	t.Helper()
	return decode[line](t, succeed(t, append([]string{"search", "--format", "jsonl"}, args...)...))
}

func wantSize(t *testing.T, dir string, rows, parts int) {
	t.Helper()
	info := decode[struct{ Rows, Parts int }](t, succeed(t, "info", dir, "--format", "json"))[0]
	if info.Rows != rows || parts >= 0 && info.Parts != parts {
		t.Errorf("%s has %+v, want %d rows in %d parts", dir, info, rows, parts)
	}
}

func write(t *testing.T, path, text string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

func writeVectors(t *testing.T, path string, dimension int, values ...float32) {
	t.Helper()
	header, _ := binary.Append(nil, binary.LittleEndian, []uint32{uint32(len(values) / dimension), uint32(dimension)})
	file, _ := binary.Append(header, binary.LittleEndian, values)
	write(t, path, string(file))
}

// contents returns every file under dir, and its bytes.
func contents(t *testing.T, dir string) map[string]string {
	t.Helper()
	files := map[string]string{}
	err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if files[path] = ""; err != nil || entry.IsDir() {
			return err
		}
		b, err := os.ReadFile(path)
		files[path] = string(b)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return files
}

// fruit moves to a fresh directory that holds four documents, their vectors, an index "ix" of
// both under the dot product, and two queries.
func fruit(t *testing.T) {
	t.Helper()
	t.Chdir(t.TempDir())
	write(t, "docs.jsonl", `{"_id": "a", "title": "Apples", "text": "apple apple pie", "shop": "north", "price": 3}
{"_id": "b", "title": "Mixed", "text": "apple and pear crumble with cream", "shop": "north", "price": 4.5}
{"_id": "c", "title": "Pears", "text": "poached pear", "shop": "south", "price": 6}
{"_id": "d", "title": "Plums", "text": "plum jam", "shop": "south"}
`)
	writeVectors(t, "docs.fbin", 2, 1, 0, 2, 2, 0, 3, -1, -1)
	write(t, "queries.jsonl", `{"_id": "q1", "text": "apples"}`+"\n"+`{"_id": "q2", "text": "pear"}`)
	writeVectors(t, "queries.fbin", 2, 1, 0, 0, 1)
	succeed(t, "index", "ix", "--docs", "docs.jsonl", "--dense", "docs.fbin", "--metric", "dot")
}
