package winnow

// Info describes an index as of one commit.
type Info struct {
	// Commit counts the commits and merges since the index was created.
	Commit uint64 `json:"commit"`
	// Rows counts the live documents, and Deleted the rows that await a merge.
	Rows    int `json:"rows"`
	Deleted int `json:"deleted"`
	Parts   int `json:"parts"`
	Regions int `json:"regions"`
	// Bytes is the size of the index's files, and Structures its split by structure.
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

// Counters are totals since Open, for export to metrics.
type Counters struct {
	Searches        int64 `json:"searches"`
	PartialSearches int64 `json:"partial_searches"`
	FailedSearches  int64 `json:"failed_searches"`
	BytesTouched    int64 `json:"bytes_touched"`
	Commits         int64 `json:"commits"`
	RowsPut         int64 `json:"rows_put"`
	RowsDeleted     int64 `json:"rows_deleted"`
	Merges          int64 `json:"merges"`
	FailedMerges    int64 `json:"failed_merges"`
	RowsMerged      int64 `json:"rows_merged"`
	BytesWritten    int64 `json:"bytes_written"`
	// WriteStalls counts the commits that waited for merges to catch up.
	WriteStalls int64 `json:"write_stalls"`
}
