package formats

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/winnow/winnow"
)

func write[Content string | []byte](t testing.TB, name string, content Content) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// packings writes content plain, with gzip and with zstd.
func packings[Content string | []byte](t *testing.T, name string, content Content) []string {
	t.Helper()
	var gzipped, zstded bytes.Buffer
	z, err := zstd.NewWriter(&zstded, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1))
	if err != nil {
		t.Fatal(err)
	}
	for _, w := range []io.WriteCloser{gzip.NewWriter(&gzipped), z} {
		if _, err := w.Write([]byte(content)); errors.Join(err, w.Close()) != nil {
			t.Fatal(err)
		}
	}
	return []string{write(t, name, content), write(t, name+".gz", gzipped.Bytes()), write(t, name+".zst", zstded.Bytes())}
}

func encode(order binary.ByteOrder, values ...any) (out []byte) {
	for _, value := range values {
		var err error
		if out, err = binary.Append(out, order, value); err != nil {
			panic(err)
		}
	}
	return out
}

func little(values ...any) []byte { return encode(binary.LittleEndian, values...) }

func npy(descr, fortran, shape string, data []byte) []byte {
	header := fmt.Sprintf("{'descr': '%s', 'fortran_order': %s, 'shape': (%s), }  \n", descr, fortran, shape)
	return little([]byte("\x93NUMPY\x01\x00"), uint16(len(header)), []byte(header), data)
}

func dense(path string) Files { return Files{Dense: []File{{Path: path}}} }

func sparse(path string) Files { return Files{Sparse: []File{{Name: "s", Path: path}}} }

// show writes a document on one line. An attribute shows its type: "string", 1, true, a time, or a list.
func show(doc *winnow.Document) string {
	parts := []string{"#" + doc.ID}
	add := func(format string, args ...any) { parts = append(parts, fmt.Sprintf(format, args...)) }
	for _, name := range slices.Sorted(maps.Keys(doc.Text)) {
		add("%s:%q", name, doc.Text[name])
	}
	for _, name := range slices.Sorted(maps.Keys(doc.Dense)) {
		add("%s:%v", name, doc.Dense[name])
	}
	for _, name := range slices.Sorted(maps.Keys(doc.Sparse)) {
		if v := doc.Sparse[name]; len(v.Names) > 0 {
			add("%s:%v%v", name, v.Names, v.Weights)
		} else {
			add("%s:%v%v", name, v.IDs, v.Weights)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(doc.Attrs)) {
		if text, ok := doc.Attrs[name].Any().(string); ok {
			add("%s=%q", name, text)
		} else {
			add("%s=%v", name, doc.Attrs[name])
		}
	}
	return strings.Join(parts, " ")
}

func visit(t testing.TB, files Files, each func(*winnow.Document)) error {
	r, err := Open(t.Context(), files)
	if err != nil {
		return err
	}
	for rows := 0; ; rows++ {
		doc, err := r.Next()
		if errors.Is(err, io.EOF) && rows == r.Len() {
			return r.Close()
		} else if err != nil {
			return errors.Join(err, r.Close())
		}
		each(doc)
	}
}

func expect(t *testing.T, files Files, want ...string) {
	t.Helper()
	var got []string
	err := visit(t, files, func(doc *winnow.Document) { got = append(got, show(doc)) })
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("%+v: error %v\n got %.600s\nwant %.600s", files, err, strings.Join(got, "\n     "), strings.Join(want, "\n     "))
	}
}

func expectFault(t *testing.T, files Files, phrases ...string) {
	t.Helper()
	expectError(t, visit(t, files, func(*winnow.Document) {}), phrases...)
}

func expectError(t *testing.T, err error, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if err == nil || !strings.Contains(err.Error(), phrase) {
			t.Errorf("the error is %v; want one with %q", err, phrase)
		}
	}
}

func allocatedBy(f func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	f()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}
