package distributed

import (
	"cmp"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/tapir/tapir/backends"
	"github.com/tapir/tapir/graph"
)

// Local calls f as a rank of a job for each of the named devices, such as "cpu:0" or "cuda:1", each on
// a goroutine of its own. f must make its own model, optimizer and loader. Local returns when all
// have, with the error of the rank that failed first.
//
// Rank 0 runs alone until its first collective call, so that it takes the same seeds from the default random
// stream as a program with one device would.
func Local(devices []string, f func(world *World) error) error {
	if len(devices) == 0 {
		return failure("Local", errors.New("there are no devices"))
	}
	opened := make([]backends.Device, len(devices))
	for rank, name := range devices {
		var err error
		if opened[rank], err = backends.Open(name); err != nil {
			return failure("Local", err)
		}
	}
	seats, errs := newRoom(len(devices)), make([]error, len(devices))
	var ranks sync.WaitGroup
	for rank, s := range seats {
		ranks.Go(func() {
			errs[rank] = errors.New("a rank's goroutine has exited")
			errs[rank] = Run(s, opened[rank], func(w *World) error {
				s.awaitFirst()
				return f(w)
			})
		})
	}
	ranks.Wait()
	own := slices.IndexFunc(errs, func(err error) bool {
		_, others := errors.AsType[*RankError](err)
		return err != nil && !others
	})
	return cmp.Or(errs[max(own, 0):]...)
}

// A room is where the ranks of one process meet.
type room struct {
	size     int
	mu       sync.Mutex
	arrived  sync.Cond        // signals that rank 0 has come to a meeting
	first    int              // how many it has come to
	meetings map[int]*meeting // that some rank has yet to come to, by number
}

// A seat is one rank's [backends.Communicator] in a room.
type seat struct {
	*room
	rank, attended int
}

// A meeting is one collective call. Once all ranks have come, those that wait for it share out its chunks.
type meeting struct {
	buffers      [][]byte
	absent       int
	full, done   chan struct{}
	taken, ended atomic.Int64 // chunks
}

const chunkBytes = 64 << 10

func newRoom(size int) []*seat {
	r := &room{size: size, meetings: map[int]*meeting{}}
	r.arrived.L = &r.mu
	seats := make([]*seat, size)
	for rank := range seats {
		seats[rank] = &seat{room: r, rank: rank}
	}
	return seats
}

func (s *seat) Rank() int    { return s.rank }
func (s *seat) Size() int    { return s.size }
func (s *seat) Close() error { return nil }

// awaitFirst waits until rank 0 is ahead of this rank.
func (s *seat) awaitFirst() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for s.rank > 0 && s.first <= s.attended {
		s.arrived.Wait()
	}
}

func (s *seat) Sum(m backends.Message) (wait func() error) {
	add := addInto[int64]
	switch m.DType {
	case graph.Float32:
		add = addInto[float32]
	case graph.Float64:
		add = addInto[float64]
	}
	return s.meet(m.Host[:m.Len*m.DType.Size()], 0, add)
}

func (s *seat) Broadcast(data []byte, root int) error { return s.meet(data, root, nil)() }

// meet gives every rank the data of root, after add, unless that is nil, has taken in that of the others.
func (s *seat) meet(data []byte, root int, add func(sum, term []byte)) (wait func() error) {
	m := s.arrive(data)
	return func() error {
		<-m.full
		chunks := int64(len(data)/chunkBytes + 1)
		for chunk := m.taken.Add(1); chunk <= chunks; chunk = m.taken.Add(1) {
			from := int(chunk-1) * chunkBytes
			m.combine(from, min(from+chunkBytes, len(data)), root, add)
			if m.ended.Add(1) == chunks {
				close(m.done)
			}
		}
		<-m.done
		return nil
	}
}

func (s *seat) arrive(data []byte) *meeting {
	s.mu.Lock()
	defer s.mu.Unlock()
	m := s.meetings[s.attended]
	if m == nil {
		m = &meeting{buffers: make([][]byte, s.size), absent: s.size, full: make(chan struct{}), done: make(chan struct{})}
		s.meetings[s.attended] = m
	}
	m.buffers[s.rank] = data
	if m.absent--; m.absent == 0 {
		delete(s.meetings, s.attended)
		close(m.full)
	}
	if s.attended++; s.rank == 0 {
		s.first = s.attended
		s.arrived.Broadcast()
	}
	return m
}

func (m *meeting) combine(from, to, root int, add func(sum, term []byte)) {
	result := m.buffers[root][from:to]
	for rank, data := range m.buffers {
		if rank != root && add != nil {
			add(result, data[from:to])
		}
	}
	for rank, data := range m.buffers {
		if rank != root {
			copy(data[from:to], result)
		}
	}
}

func addInto[T int64 | float32 | float64](sum, term []byte) {
	sums := elementsOf[T](sum)
	for i, v := range elementsOf[T](term)[:len(sums)] {
		sums[i] += v
	}
}

func elementsOf[T any](data []byte) []T {
	var element T
	if len(data) == 0 {
		return nil
	}
	return unsafe.Slice((*T)(unsafe.Pointer(&data[0])), len(data)/int(unsafe.Sizeof(element)))
}

func bytesOf[T int64 | uint64](values []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), 8*len(values))
}
