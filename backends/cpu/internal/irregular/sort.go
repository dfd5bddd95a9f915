package irregular

import (
	"math"
	"math/bits"
	"slices"
	"unsafe"

	"github.com/tapir/tapir/backends/cpu/internal/kernel"
	"github.com/tapir/tapir/backends/internal/fuse"
	"github.com/tapir/tapir/internal/align"
)

// A record is an element's place in its line, under a key that orders as the element does.
type record struct {
	key   uint64
	index int64
}

// maxKeptRecords is the most sorting space that a goroutine holds on to.
const maxKeptRecords = 1 << 18

// fewRecords is the most that are sorted by insertion.
const fewRecords = 24

func argSort[T number](s *fuse.Step) (Kernel, error) {
	const x, result = 0, 1
	all, _ := sheetsOf(s, s.In[x].Shape, -1)
	isFloat := s.In[x].DType.IsFloat()
	var reverse uint64
	if s.Node.Attr[1] != 0 {
		reverse = math.MaxUint64
	}
	// Where few are wanted, the records are sorted and cut back whenever they fill their room,
	// and most elements are then refused by one comparison.
	wanted := s.Node.Shape[s.Node.Attr[0]]
	room := min(all.along.len, max(2*wanted, wanted+fewRecords/2))
	if err := align.Check(2 * min(room, math.MaxInt>>5) * int(unsafe.Sizeof(record{}))); err != nil {
		return Kernel{}, err
	}
	return all.kernel(math.MaxInt, 1, func(s sheet, args *Args, scratch *Scratch) {
		from, to := kernel.Elements[T](args.Memory[x]), kernel.Elements[int64](args.Memory[result])
		space := slices.Grow(scratch.records[:0], 2*room)[:2*room]
		if len(space) <= maxKeptRecords {
			scratch.records = space
		}
		records, spare, worst := space[:0], space[room:], uint64(math.MaxUint64)
		var bar T // the element that has the worst key, once there is one
		for i, at, step := 0, s.start[x], s.along.strides[x]; i < s.along.len; i, at = i+1, at+step {
			if worst != math.MaxUint64 && step == 1 {
				refused := countRefused(from[at:][:s.along.len-1-i], bar, reverse != 0)
				i, at = i+refused, at+refused
			}
			key := uint64(int64(from[at])) ^ 1<<63
			if isFloat {
				key = floatKey(float64(from[at]))
			}
			if key ^= reverse; key > worst {
				continue
			}
			if len(records) == room {
				sortRecords(records, spare)
				records, worst = records[:wanted], records[wanted-1].key
				bar = from[s.start[x]+int(records[wanted-1].index)*step]
			}
			records = append(records, record{key, int64(i)})
		}
		sortRecords(records, spare)
		for i, r := range records[:wanted] {
			to[s.start[result]+i*s.along.strides[result]] = r.index
		}
	}), nil
}

// countRefused returns how many of the first elements surely sort after bar.
func countRefused[T number](elements []T, bar T, descending bool) int {
	n := 0
	if descending {
		for n < len(elements) && elements[n] <= bar {
			n++
		}
		return n
	}
	for n < len(elements) && elements[n] >= bar {
		n++
	}
	return n
}

// floatKey puts NaN last, and makes the two zeros equal.
func floatKey(v float64) uint64 {
	if v != v {
		return math.MaxUint64
	}
	magnitude, sign := math.Float64bits(v)&^(1<<63), uint64(int64(math.Float64bits(v))>>63)
	return 1<<63 + (magnitude ^ sign) - sign
}

// sortRecords sorts stably, using spare, of the same length. It deals the records into buckets by
// the leading bits in which their keys differ, and then sorts each bucket.
func sortRecords(records, spare []record) {
	const maxDigitBits = 10
	if len(records) <= fewRecords {
		insertionSort(records)
		return
	}
	low, high := records[0].key, records[0].key
	for _, r := range records {
		low, high = min(low, r.key), max(high, r.key)
	}
	if low == high {
		return
	}
	shift := max(bits.Len64(high-low)-min(bits.Len(uint(len(records))), maxDigitBits), 0) & 63
	var all [1 << maxDigitBits]int
	ends := all[:(high-low)>>shift+1]
	for _, r := range records {
		ends[(r.key-low)>>shift]++
	}
	start := 0
	for digit, count := range ends {
		ends[digit], start = start, start+count
	}
	copy(spare, records)
	for _, r := range spare[:len(records)] {
		end := &ends[(r.key-low)>>shift]
		records[*end] = r
		*end++
	}
	start = 0
	for _, end := range ends {
		if end-start > fewRecords {
			sortRecords(records[start:end], spare)
		} else if end-start > 1 {
			insertionSort(records[start:end])
		}
		start = end
	}
}

func insertionSort(records []record) {
	for i, r := range records {
		for ; i > 0 && records[i-1].key > r.key; i-- {
			records[i] = records[i-1]
		}
		records[i] = r
	}
}
