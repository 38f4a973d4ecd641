package partfile

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"math/rand/v2"
	"testing"

	"github.com/winnow/winnow/internal/section"
	"github.com/winnow/winnow/internal/vfs"
	"github.com/winnow/winnow/internal/view"
)

// written returns a file of random sections of these sizes, named "a/0", "b/1" and so on.
func written(t testing.TB, sizes ...int) (data []byte, sections map[string][]byte) {
	dir, random := vfs.NewMemory(), rand.NewChaCha8([32]byte{})
	w, sections := Create(dir, "f"), map[string][]byte{}
	for i, size := range sizes {
		prefix, name, b := string(rune('a'+i))+"/", string(rune('0'+i)), make([]byte, size)
		_, _ = random.Read(b)
		section.Put(w.Under(prefix), name, b[:size/3])
		w.Append(b[size/3:])
		sections[prefix+name] = b
	}
	_, closing := w.Close()
	data, err := dir.ReadFile("f")
	if err := errors.Join(closing, err); err != nil {
		t.Fatal(err)
	}
	return data, sections
}

func read(data []byte) (*File, error) {
	f, err := Parse("f", vfs.Heap(data))
	if err != nil {
		return nil, err
	}
	return f, f.LoadAll(context.Background())
}

func TestSectionsComeBackAlignedAndPadded(t *testing.T) {
	edge := vfs.HugePage - headerSize - section.Padding
	for _, sizes := range [][]int{{}, {0, 1, 63, 64, 65}, {edge - 1}, {edge}, {edge + 1}, {5, 3 * vfs.HugePage, blockSize}} {
		data, sections := written(t, sizes...)
		f, err := read(data)
		if err != nil {
			t.Fatal(sizes, err)
		}
		for name, want := range sections {
			got := f.Under(name[:2]).Section(name[2:])
			if got == nil || !bytes.Equal(got, want) || view.Address(got)%view.CacheLine != 0 || cap(got)-len(got) < section.Padding {
				t.Errorf("sizes %v: section %s is wrong", sizes, name)
			}
		}
	}
}

func TestEveryByteIsChecked(t *testing.T) {
	data, _ := written(t, 10, 100)
	for at := range data {
		data[at] ^= 1
		_, flipped := read(data)
		data[at] ^= 1
		_, cut := read(data[:at])
		if !errors.Is(flipped, section.ErrDamaged) && !errors.Is(flipped, ErrVersion) || !errors.Is(cut, section.ErrDamaged) {
			t.Errorf("byte %d: flipping gave %v, and cutting %v", at, flipped, cut)
		}
	}
}

func TestLoadReadsOnlyItsSectionsAndResumes(t *testing.T) {
	data, _ := written(t, 4*blockSize, 4*blockSize)
	data[7*blockSize] ^= 1
	f, err := Parse("f", vfs.Heap(data))
	if err != nil {
		t.Fatal(err)
	}
	expired, cancel := context.WithTimeout(t.Context(), -1)
	defer cancel()
	calls := 1
	for calls < 100 && errors.Is(f.Load(expired, "a/"), context.DeadlineExceeded) {
		calls++
	}
	if err := f.Load(t.Context(), "a/"); calls != 5 || err != nil {
		t.Errorf("five blocks took %d calls, and gave %v", calls, err)
	}
	if err := f.Load(t.Context(), "b/"); !errors.Is(err, section.ErrDamaged) {
		t.Errorf("the damaged section gave %v", err)
	}
}

// FuzzParse repairs the footer's checksum, so that changes reach the table of contents.
func FuzzParse(f *testing.F) {
	data, _ := written(f, 10, 100)
	f.Add(data)
	f.Fuzz(func(t *testing.T, data []byte) {
		data = bytes.Clone(data)
		if end := len(data) - footerSize; end > 0 {
			if size := binary.LittleEndian.Uint64(data[end:]); size < uint64(end) {
				binary.LittleEndian.PutUint32(data[end+8:], checksum(data[size:end+8]))
			}
		}
		parsed, err := Parse("f", vfs.Heap(data))
		if err != nil {
			return
		}
		for _, e := range parsed.Extents {
			if b := parsed.Section(e.Name); cap(b) != len(b)+section.Padding {
				t.Errorf("section %q lacks its padding", e.Name)
			}
		}
	})
}
