package ops

import (
	"slices"

	"github.com/tapir/tapir/graph"
)

// An Option is a setting of a convolution, a pooling, a loss or attention. Each op lists the
// options that it takes, and refuses the others. Those that take several numbers take one for
// all spatial axes, or one for each.
type Option struct {
	setting setting
	count   int
	values  [maxSpatialAxes]int
	number  float64
	tensor  graph.Tensor
	tape    *graph.Tape
}

const maxSpatialAxes = 3

type setting int

const (
	// These have a number for each spatial axis.
	kernelSetting setting = iota
	strideSetting
	paddingSetting
	dilationSetting
	groupsSetting
	outputPaddingSetting

	biasSetting
	ceilModeSetting
	excludePaddingSetting
	reductionSetting
	weightsSetting
	positiveWeightsSetting
	ignoreIndexSetting
	labelSmoothingSetting
	logTargetSetting
	maskSetting
	causalSetting
	scoreScaleSetting
	attentionDropoutSetting

	numSpatialSettings = biasSetting
)

var settingNames = [...]string{
	"Kernel", "Stride", "Padding", "Dilation", "Groups", "OutputPadding", "Bias", "CeilMode", "ExcludePadding",
	"a reduction", "Weights", "PositiveWeights", "IgnoreIndex", "LabelSmoothing", "LogTarget",
	"Mask", "Causal", "ScoreScale", "AttentionDropout",
}

// Kernel sets the size of the window, where it differs from axis to axis.
func Kernel(n ...int) Option { return newOption(kernelSetting, n...) }

// Stride sets how far the window moves: by default 1 in a convolution, and its size in a pooling.
func Stride(n ...int) Option { return newOption(strideSetting, n...) }

// Padding sets how many elements are added at both ends of each axis: by default, none.
func Padding(n ...int) Option { return newOption(paddingSetting, n...) }

// Dilation sets how far apart the window's elements are: by default, 1.
func Dilation(n ...int) Option { return newOption(dilationSetting, n...) }

// Groups splits a convolution's channels into n groups that do not mix.
func Groups(n int) Option { return newOption(groupsSetting, n) }

// OutputPadding lengthens each axis of a transposed convolution's result at its end. It must be
// less than the stride or the dilation.
func OutputPadding(n ...int) Option { return newOption(outputPaddingSetting, n...) }

// Bias adds b, of shape [out], to a convolution's channels. The zero Tensor means no bias.
func Bias(b graph.Tensor) Option { return Option{setting: biasSetting, tensor: b} }

// CeilMode lets the last window of a pooling hang over the end of its axis.
func CeilMode() Option { return Option{setting: ceilModeSetting} }

// ExcludePadding leaves the padding out of the count that [AvgPool] divides by.
func ExcludePadding() Option { return Option{setting: excludePaddingSetting} }

func newOption(s setting, values ...int) Option {
	o := Option{setting: s, count: len(values)}
	copy(o.values[:], values)
	return o
}

// An optionList is the options of one call. Of two for the same setting, the later one holds.
type optionList []Option

// only fails op if an option is for any other than these settings.
func (options optionList) only(op string, accepted ...setting) {
	for i := range options {
		if s := options[i].setting; !slices.Contains(accepted, s) {
			graph.Fail(op, nil, "%s is not an option of this op", settingNames[s])
		}
	}
}

// find returns the option for a setting, or the zero Option and false.
func (options optionList) find(s setting) (Option, bool) {
	for i := len(options) - 1; i >= 0; i-- {
		if options[i].setting == s {
			return options[i], true
		}
	}
	return Option{}, false
}

func (options optionList) has(s setting) bool {
	_, given := options.find(s)
	return given
}

func (options optionList) tensor(s setting) graph.Tensor {
	o, _ := options.find(s)
	return o.tensor
}

// settings are the options of an op that slides a window, checked, with their defaults filled in.
type settings struct {
	op     string
	axes   int
	ceil   bool
	given  [numSpatialSettings]bool
	values [numSpatialSettings][maxSpatialAxes]int
}

// maxSetting keeps the sizes that follow from settings far from overflow.
const maxSetting = 1 << 24

// parseOptions returns the settings of an op over this many spatial axes.
func parseOptions(op string, axes int, options optionList) settings {
	s := settings{op: op, axes: axes, ceil: options.has(ceilModeSetting)}
	for _, one := range [...]setting{strideSetting, dilationSetting, groupsSetting} {
		s.values[one] = [...]int{1, 1, 1}
	}
	for _, o := range options {
		if o.setting < numSpatialSettings {
			s.set(o)
		}
	}
	return s
}

func (s *settings) set(o Option) {
	s.given[o.setting] = true
	name := settingNames[o.setting]
	if o.count != 1 && o.count != s.axes {
		graph.Fail(s.op, nil, "%s has %d numbers, for %d spatial axes", name, o.count, s.axes)
	}
	least := flag(o.setting != paddingSetting && o.setting != outputPaddingSetting)
	for axis := range s.axes {
		v := o.values[axis%o.count]
		if v < least || v > maxSetting {
			graph.Fail(s.op, nil, "%s %d is out of range", name, v)
		}
		s.values[o.setting][axis] = v
	}
}

// appendAttr appends the attributes that [parseGeometry] reads.
func (s *settings) appendAttr(attr []int) []int {
	attr = append(attr, s.values[groupsSetting][0], flag(s.ceil))
	for axis := range s.axes {
		for _, one := range [...]setting{kernelSetting, strideSetting, dilationSetting, paddingSetting} {
			attr = append(attr, s.values[one][axis])
		}
	}
	return attr
}

// applyOptional applies op to operands of which some may be the zero Tensor. Its expansion gets
// them back from [restoreOptional].
func applyOptional(op *graph.Op, attr []int, operands ...graph.Tensor) graph.Tensor {
	attr, operands = dropOptional(attr, operands)
	return op.Apply(attr, operands...)
}

// dropOptional removes, in place, the operands after the first that are the zero Tensor, and
// appends an attribute that says which they were.
func dropOptional(attr []int, operands []graph.Tensor) ([]int, []graph.Tensor) {
	n, absent := 0, 0
	for i, x := range operands {
		if i > 0 && !x.Defined() {
			absent |= 1 << i
			continue
		}
		operands[n] = x
		n++
	}
	return append(attr, absent), operands[:n]
}

// restoreOptional returns the operands that dropOptional was given.
func restoreOptional(attr []int, in []graph.Tensor) []graph.Tensor {
	in = slices.Clone(in)
	for i, absent := 0, attr[len(attr)-1]; absent>>i != 0; i++ {
		if absent>>i&1 == 1 {
			in = slices.Insert(in, i, graph.Tensor{})
		}
	}
	return in
}
