package checkpoint

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// mergeTies moves each tensor that is saved under a later path of a tied variable to its first path.
// PyTorch's state_dict has all the paths, and safetensors' save_model any one of them.
func (p part) mergeTies(saved tensors) (faults []error) {
	paths := map[string]bool{}
	for _, v := range p.vars {
		paths[v.Path] = true
	}
	for _, name := range slices.Sorted(maps.Keys(saved)) {
		first, x := p.firstPath(name), saved[name]
		if paths[name] || !paths[first] {
			continue
		}
		if y, ok := saved[first]; !ok {
			saved[first] = x
		} else if x.DType() != y.DType() || !x.SameShape(y) || !bytes.Equal(x.Bytes(), y.Bytes()) {
			faults = append(faults, fmt.Errorf("tensors %q and %q differ, but the model ties them", p.folder+first, p.folder+name))
		}
		delete(saved, name)
	}
	return faults
}

// firstPath follows the ties in a path, from left to right.
func (p part) firstPath(path string) (first string) {
	for name := range strings.SplitSeq(path, ".") {
		first = strings.TrimPrefix(first+"."+name, ".")
		if earlier, tied := p.ties[first]; tied {
			first = earlier
		}
	}
	return first
}
