package winnow

import (
	"context"
	"maps"
	"slices"

	"github.com/winnow/winnow/internal/manifest"
	"github.com/winnow/winnow/internal/table"
)

// Info describes an index as of one commit.
type Info struct {
	// Commit counts the commits and merges since the index was created.
	Commit uint64 `json:"commit"`
	// Rows counts the live documents, and Deleted the rows that await a merge.
	Rows    int `json:"rows"`
	Deleted int `json:"deleted"`
	Parts   int `json:"parts"`
	// Regions counts the dense fields' regions, which all parts share.
	Regions int `json:"regions"`
	// Bytes is the size of the index's files, less the manifest, and Structures its split by structure.
	Bytes      int64            `json:"bytes"`
	Structures map[string]int64 `json:"structures"`
	Fields     []FieldInfo      `json:"fields"`
	// Attributes gives each attribute's type.
	Attributes map[string]string `json:"attributes"`
	// Analyzer names the text analysis in use.
	Analyzer string     `json:"analyzer,omitempty"`
	PartList []PartInfo `json:"part_list"`
}

// FieldInfo describes one searchable field.
type FieldInfo struct {
	Name string `json:"name"`
	// Kind is "text", "sparse" or "dense".
	Kind      string `json:"kind"`
	Dimension int    `json:"dimension,omitempty"`
	Metric    Metric `json:"metric,omitempty"`
	Float16   bool   `json:"float16,omitempty"`
}

// PartInfo describes one part.
type PartInfo struct {
	File    string `json:"file"`
	Rows    int    `json:"rows"`
	Deleted int    `json:"deleted"`
	Bytes   int64  `json:"bytes"`
}

// Info describes the latest commit.
func (ix *Index) Info() (info Info, err error) {
	err = ix.view(func(s *table.Snapshot) error {
		info = Info{
			Commit: s.Commit, Rows: s.Rows, Parts: len(s.PartRows), Structures: s.Structures(),
			Fields: []FieldInfo{}, Attributes: map[string]string{}, PartList: []PartInfo{},
		}
		for _, size := range info.Structures {
			info.Bytes += size
		}
		for _, part := range s.Parts() {
			info.PartList, info.Deleted = append(info.PartList, PartInfo(part)), info.Deleted+part.Deleted
		}
		for _, name := range slices.Sorted(maps.Keys(s.Schema.Fields)) {
			field := s.Schema.Fields[name]
			described := FieldInfo{Name: name, Kind: string(field.Kind)}
			if field.Kind == manifest.Dense {
				described.Dimension, described.Metric, described.Float16 = field.Spec.Dimension, metrics[field.Spec.Metric], field.Spec.Half
			}
			info.Fields = append(info.Fields, described)
		}
		for name, held := range s.Schema.Attributes {
			info.Attributes[name] = held.String()
		}
		if analysis := s.Schema.Analysis; analysis != nil {
			info.Analyzer = analysis.String()
		}
		info.Regions, err = s.Regions(context.Background())
		return err
	})
	return info, err
}
