package weights

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/tapir/tapir/formats/internal/untrusted"
	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/internal/convert"
	"github.com/tapir/tapir/internal/named"
)

// A Report says what a load did with each name.
type Report struct {
	Loaded     []string // variables that were set
	Missing    []string // variables that had no tensor
	Mismatched []string // variables whose tensor had another shape or kind of element
	Extra      []string // tensors that had no variable, as renamed
	Skipped    []string // tensors that [Rename] or [Under] left out, as the file names them
}

// String returns a line such as "loaded 7; missing head.bias, head.weight".
func (r Report) String() string {
	text := fmt.Sprintf("loaded %d", len(r.Loaded))
	for i, names := range [][]string{r.Missing, r.Mismatched, r.Extra} {
		if len(names) > 0 {
			text += fmt.Sprintf("; %s %s", [...]string{"missing", "mismatched", "extra"}[i], strings.Join(names, ", "))
		}
	}
	if len(r.Skipped) > 0 {
		text += fmt.Sprintf("; skipped %d", len(r.Skipped))
	}
	return text
}

// Load reads the file at path, of any of the formats, and gives its tensors to a model as [Set] does.
func Load(path string, model any, options ...Option) (Report, error) {
	return LoadFS(untrusted.Disk{}, filepath.ToSlash(path), model, options...)
}

// LoadFS is like [Load], for a file of a file system, such as an [embed.FS].
func LoadFS(files fs.FS, name string, model any, options ...Option) (Report, error) {
	f, err := ReadFS(files, name)
	if err != nil {
		return Report{}, err
	}
	report, err := Set(model, f.Tensors, options...)
	if err != nil {
		err = fmt.Errorf("%s: %w", name, err)
	}
	return report, err
}

// Set gives each variable of a model, buffers included, the tensor of its name, all at one moment. Floats are
// converted to the variable's type, and one that overflows it is an error. A tied variable may be under any of its
// names, or under several with equal values.
//
// Without [Partial], any name that is missing, extra or mismatched is an error that lists them all. After an
// error nothing has changed.
func Set(model any, tensors map[string]graph.Tensor, options ...Option) (report Report, err error) {
	var s settings
	for _, option := range options {
		option(&s)
	}
	m, err := modelOf(model)
	if err != nil {
		return report, err
	}
	if tensors, report.Skipped, err = s.rename(tensors); err != nil {
		return report, err
	}
	if failure := graph.Try(func() { err = report.set(m, tensors, s.partial) }); failure != nil {
		err = failure
	}
	if err != nil {
		report.Loaded = nil
	}
	return report, err
}

func (r *Report) set(m named.Model, tensors map[string]graph.Tensor, partial bool) error {
	if faults := m.MergeTies(tensors, ""); len(faults) > 0 {
		return errors.Join(faults...)
	}
	types := m.Types()
	wanted := m.Types()
	for name, t := range wanted {
		if x, found := tensors[name]; found && x.DType().IsFloat() && t.DType.IsFloat() {
			wanted[name] = graph.Type{DType: x.DType(), Shape: t.Shape}
		}
	}
	var faults []error
	for _, misfit := range named.Compare(tensors, wanted, "") {
		switch faults = append(faults, misfit); {
		case misfit.Saved == nil:
			r.Missing = append(r.Missing, misfit.Name)
		case misfit.Wanted == nil:
			r.Extra = append(r.Extra, misfit.Name)
		default:
			*misfit.Wanted = types[misfit.Name]
			r.Mismatched = append(r.Mismatched, misfit.Name)
		}
		delete(tensors, misfit.Name)
	}
	if len(faults) > 0 && (!partial || len(tensors) == 0) {
		return fmt.Errorf("the weights do not fit the model:\n%w", errors.Join(faults...))
	}
	values := map[*graph.Var]graph.Tensor{}
	for _, v := range m.Vars {
		if x, found := tensors[v.Path]; found {
			y, err := convert.To(v.Path, x, types[v.Path].DType)
			if err != nil {
				return err
			}
			values[v.Var], r.Loaded = y, append(r.Loaded, v.Path)
		}
	}
	graph.SetAll(values)
	return nil
}

func modelOf(model any) (named.Model, error) {
	m, err := named.ModelOf(model)
	if err == nil && len(m.Vars) == 0 {
		err = fmt.Errorf("the model, a %T, has no variables", model)
	}
	return m, err
}

// Save writes the variables of a model, as of one moment, in the format that the end of path names: see [WriteFile].
// A tied variable is under all its names, so that PyTorch's load_state_dict takes the result as it is.
func Save(path string, model any) error {
	m, err := modelOf(model)
	if err != nil {
		return err
	}
	vars := make([]*graph.Var, len(m.Vars))
	for i, v := range m.Vars {
		vars[i] = v.Var
	}
	tensors := map[string]graph.Tensor{}
	if err := graph.Try(func() {
		for i, x := range graph.Snapshot(vars...) {
			tensors[m.Vars[i].Path] = x
		}
	}); err != nil {
		return err
	}
	m.RepeatTies(tensors)
	return WriteFile(path, tensors)
}
