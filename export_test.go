package winnow

import "github.com/winnow/winnow/internal/vfs"

// OpenFS opens an index on a test double.
func OpenFS(files vfs.FS, options Options) (*Index, error) {
	config, err := options.config()
	if err != nil {
		return nil, err
	}
	return open(files, options, config)
}
