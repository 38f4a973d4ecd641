package formats

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/winnow/winnow/internal/view"
)

// Answer is the true best rows for one query, best first.
type Answer struct {
	// IDs are row numbers. The negative ones that pad a short answer are left out.
	IDs []int32
	// Scores are as the file gives them, which in some data sets is as distances. They are nil if it has none.
	Scores []float32
}

// ReadAnswers reads one answer a query from an .ivecs or .npy matrix of row numbers, or, under
// any other name, from a big-ann answer file, with or without its scores.
func ReadAnswers(path string) ([]Answer, error) {
	in, err := openInput(context.Background(), path)
	if err != nil {
		return nil, err
	}
	defer in.close() //nolint:errcheck // it only reads
	read := readBigANNAnswers
	if in.ext == ".ivecs" || in.isNPY() {
		read = readMatrixAnswers
	}
	answers, err := read(in)
	if err != nil {
		return nil, in.fault(0, err)
	}
	for i, a := range answers {
		if n := slices.IndexFunc(a.IDs, func(id int32) bool { return id < 0 }); n >= 0 {
			answers[i] = Answer{IDs: a.IDs[:n], Scores: a.Scores[:min(n, len(a.Scores))]}
		}
	}
	return answers, nil
}

func readMatrixAnswers(in *input) ([]Answer, error) {
	m, err := openMatrix(in, true)
	if err != nil {
		return nil, err
	}
	if m.kind != 'i' && m.kind != 'u' {
		return nil, errors.New("the array does not hold integers, so it cannot hold row numbers")
	}
	var answers []Answer
	for range m.rows {
		raw, err := m.next()
		if err != nil {
			return nil, err
		}
		ids := make([]int32, m.width)
		for i := range ids {
			id := m.integer(raw[i*m.size:])
			if id > math.MaxInt32 {
				return nil, m.fault(fmt.Errorf("row number %d is past the limit of %d", id, MaxRows))
			}
			ids[i] = int32(max(id, -1))
		}
		answers = append(answers, Answer{IDs: ids})
	}
	return answers, nil
}

func readBigANNAnswers(in *input) ([]Answer, error) {
	if err := in.unpack(); err != nil { // only the size tells whether there are scores
		return nil, err
	}
	r, err := in.streamFrom(0)
	if err != nil {
		return nil, err
	}
	var header struct{ Queries, Depth uint32 }
	if err := binary.Read(r, binary.LittleEndian, &header); err != nil {
		return nil, err
	}
	claim := fmt.Sprintf("%d answers of depth %d", header.Queries, header.Depth)
	if header.Depth == 0 || header.Depth > MaxRowValues {
		return nil, fmt.Errorf("the header says %s; the depth must be from 1 to %d", claim, MaxRowValues)
	}
	headerBytes, idBytes := int64(binary.Size(header)), 4*int64(header.Queries)*int64(header.Depth)
	scored := in.size != headerBytes+idBytes
	if scored {
		if err := in.checkSize(headerBytes+2*idBytes, claim); err != nil {
			return nil, err
		}
	}
	answers := make([]Answer, header.Queries)
	for i := range answers {
		answers[i].IDs = make([]int32, header.Depth)
		if err := readFull(r, view.Bytes(answers[i].IDs)); err != nil {
			return nil, err
		}
	}
	for i := 0; scored && i < len(answers); i++ {
		answers[i].Scores = make([]float32, header.Depth)
		if err := readFull(r, view.Bytes(answers[i].Scores)); err != nil {
			return nil, err
		}
	}
	return answers, nil
}
