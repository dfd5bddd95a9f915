package data

import (
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

// A row is a record of a CSV file.
type row struct {
	cells []string // without spaces around them
	line  int      // 0 for a header that is not in the file
	end   int64    // the offset after it
}

func (r row) fault(err error) error {
	if r.line == 0 {
		return fmt.Errorf("in Names: %w", err)
	}
	return fmt.Errorf("line %d: %w", r.line, err)
}

type rowReader struct {
	records      *csv.Reader
	start        int64
	skippedLines int
}

var errNoRows = errors.New("the file has no rows of data")

// rows reads the rows between two offsets.
func (f CSV) rows(file io.ReaderAt, start, end int64) rowReader {
	records := csv.NewReader(io.NewSectionReader(file, start, end-start))
	records.Comma, records.FieldsPerRecord = cmp.Or(f.Separator, ','), -1
	return rowReader{records, start, f.SkipLines}
}

// next returns the next row that is not empty, or errNoRows.
func (r rowReader) next() (row, error) {
	for {
		cells, err := r.records.Read()
		if syntax, ok := errors.AsType[*csv.ParseError](err); ok {
			at := row{line: r.skippedLines + syntax.StartLine}
			return row{}, at.fault(fmt.Errorf("%w; check the quotes, and that the Separator is %q", syntax.Err, r.records.Comma))
		} else if errors.Is(err, io.EOF) {
			return row{}, errNoRows
		} else if err != nil {
			return row{}, err
		}
		for i, cell := range cells {
			cells[i] = strings.TrimSpace(cell)
		}
		if slices.Max(cells) != "" {
			line, _ := r.records.FieldPos(0)
			return row{cells, r.skippedLines + line, r.start + r.records.InputOffset()}, nil
		}
	}
}
