package checkpoint

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/tapir/tapir/formats/safetensors"
	"github.com/tapir/tapir/graph"
)

// Load restores the parts and the default random stream from a file. It is all or nothing: unless
// the file fits the parts exactly, nothing changes, and the error names each tensor that is
// missing, extra, or of another shape or element type.
//
// Given models alone, Load takes just their variables from a checkpoint that holds more, and then
// leaves the random stream as it is. It also reads a state_dict that Python's safetensors wrote,
// in which a tied variable may be under any of its paths, or all.
func Load(path string, parts ...any) error {
	commit, err := prepare(func() (safetensors.File, error) { return safetensors.ReadFile(path) }, parts)
	if err != nil {
		return fmt.Errorf("loading checkpoint %s: %w", path, err)
	}
	commit()
	return nil
}

// Decode is like [Load], given the contents of the file.
func Decode(data []byte, parts ...any) error {
	commit, err := Prepare(data, parts...)
	if err == nil {
		commit()
	}
	return err
}

// Prepare is like [Decode], but changes nothing until commit is called, so that several processes can load all or none.
func Prepare(data []byte, parts ...any) (commit func(), err error) {
	return prepare(func() (safetensors.File, error) { return safetensors.Decode(data) }, parts)
}

func prepare(read func() (safetensors.File, error), args []any) (commit func(), err error) {
	parts, err := partsOf(args)
	if err != nil {
		return nil, err
	}
	file, err := read()
	if err != nil {
		return nil, err
	}
	ours, err := verify(file)
	if err != nil {
		return nil, err
	}
	rest, states := file.Tensors, make([]tensors, len(parts))
	for i, p := range parts {
		states[i] = p.take(rest)
	}
	others, lists, err := trained(parts)
	if err != nil {
		return nil, err
	}
	savedLists := part{folder: paramNamesFolder}.take(rest)
	if len(others.model.Vars) > 0 {
		if state := others.take(rest); len(state) > 0 { // early releases did not save them
			parts, states = append(parts, others), append(states, state)
		}
	}
	if ours {
		random := randomPart()
		if state := random.take(rest); len(rest) == 0 {
			parts, states = append(parts, random), append(states, state)
		} else if !slices.ContainsFunc(parts, part.isStateful) {
			clear(rest)
		}
	}
	var faults []error
	if err := graph.Try(func() { faults = misfits(parts, states, rest) }); err != nil {
		return nil, err
	}
	if len(faults) == 0 {
		faults = otherLists(savedLists, lists)
	}
	if len(faults) > 0 {
		return nil, fmt.Errorf("the file does not fit:\n%w", errors.Join(faults...))
	}
	return restoration(parts, states)
}

func misfits(parts []part, states []tensors, extra tensors) (faults []error) {
	for i, p := range parts {
		faults = append(faults, p.fit(states[i])...)
	}
	for _, name := range slices.Sorted(maps.Keys(extra)) {
		faults = append(faults, fmt.Errorf("extra tensor %q, of a part that Load was not given", name))
	}
	return faults
}

// restoration returns the function that gives each part a state of the right names, types and shapes,
// unless any refuses its values.
func restoration(parts []part, states []tensors) (func(), error) {
	var commits []func()
	values := map[*graph.Var]graph.Tensor{}
	for i, p := range parts {
		for _, v := range p.model.Vars {
			values[v.Var] = states[i][v.Path]
		}
		if p.isStateful() {
			commit, err := p.stateful.PrepareState(states[i])
			if err != nil {
				return nil, fmt.Errorf("in %s: %w", p.folder, err)
			}
			commits = append(commits, commit)
		}
	}
	return func() {
		graph.SetAll(values)
		for _, commit := range commits {
			commit()
		}
	}, nil
}
