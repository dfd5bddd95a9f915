package safetensors

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tapir/tapir/formats/internal/untrusted"
	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/internal/replace"
)

// IndexSuffix ends the name of the file that lists a model's shards.
const IndexSuffix = ".safetensors.index.json"

// An index says which shard holds each tensor.
type index struct {
	Metadata map[string]any    `json:"metadata"`
	Shards   map[string]string `json:"weight_map"`
}

// ReadShards returns the tensors and metadata of all the shards that an index lists, such as
// "model.safetensors.index.json". The shards' names must stay inside the index's folder.
func ReadShards(files fs.FS, indexName string) (File, error) {
	ix, err := untrusted.ReadFile(files, indexName, readIndex)
	if err != nil {
		return File{}, err
	}
	all := File{map[string]graph.Tensor{}, map[string]string{}}
	for _, shard := range slices.Compact(slices.Sorted(maps.Values(ix.Shards))) {
		f, err := untrusted.ReadFile(files, path.Join(path.Dir(indexName), shard), Read)
		if err != nil {
			return File{}, err
		}
		for _, name := range slices.Sorted(maps.Keys(f.Tensors)) {
			if ix.Shards[name] != shard {
				return File{}, fmt.Errorf("%s: %s holds %q, which the index does not put there", indexName, shard, name)
			}
		}
		maps.Copy(all.Tensors, f.Tensors)
		maps.Copy(all.Metadata, f.Metadata)
	}
	for _, name := range slices.Sorted(maps.Keys(ix.Shards)) {
		if !all.Tensors[name].Defined() {
			return File{}, fmt.Errorf("%s: %s lacks the tensor %q", indexName, ix.Shards[name], name)
		}
	}
	return all, nil
}

func readIndex(r io.ReaderAt, size int64) (ix index, err error) {
	if size > maxHeaderSize {
		return ix, fmt.Errorf("the index has %d bytes, and the limit is %d", size, maxHeaderSize)
	}
	if err := json.NewDecoder(io.NewSectionReader(r, 0, size)).Decode(&ix); err != nil {
		return ix, fmt.Errorf("the index is truncated or corrupt: %w", err)
	}
	if ix.Shards == nil {
		return ix, errors.New("it is not an index of shards: it has no weight_map")
	}
	for _, shard := range ix.Shards {
		if !fs.ValidPath(shard) || !filepath.IsLocal(shard) || strings.Contains(shard, `\`) {
			return ix, fmt.Errorf("the shard %q is outside the index's folder", shard)
		}
	}
	return ix, nil
}

// WriteShards writes f as shards such as "model-00001-of-00003.safetensors", and then their index, at a path
// that ends in [IndexSuffix]. A shard holds at most maxBytes of elements, or else a single tensor.
// Old shards are replaced only once all the new ones are whole.
func WriteShards(indexPath string, f File, maxBytes int64) error {
	stem, isIndex := strings.CutSuffix(indexPath, IndexSuffix)
	if !isIndex {
		return fmt.Errorf("safetensors: the name of an index ends in %s, and %s does not", IndexSuffix, indexPath)
	}
	if err := checkNames(f); err != nil {
		return err
	}
	shards, total := split(f.Tensors, maxBytes)
	ix := index{map[string]any{"total_size": total}, map[string]string{}}
	paths := make([]string, len(shards))
	for i, tensors := range shards {
		paths[i] = fmt.Sprintf("%s-%05d-of-%05d.safetensors", stem, i+1, len(shards))
		for name := range tensors {
			ix.Shards[name] = filepath.Base(paths[i])
		}
	}
	return replace.Files(append(paths, indexPath), func(i int, w io.Writer) error {
		if i == len(shards) {
			return json.NewEncoder(w).Encode(ix)
		}
		return Encode(w, File{shards[i], f.Metadata})
	})
}

func split(tensors map[string]graph.Tensor, maxBytes int64) (shards []map[string]graph.Tensor, total int64) {
	var held int64
	for _, name := range slices.Sorted(maps.Keys(tensors)) {
		size := sizeOf(tensors[name])
		if len(shards) == 0 || held+size > maxBytes {
			shards, held = append(shards, map[string]graph.Tensor{}), 0
		}
		shards[len(shards)-1][name] = tensors[name]
		held, total = held+size, total+size
	}
	return shards, total
}
