// Package probe chooses where to probe a PostgreSQL server, builds the eBPF
// programs, and delivers their hits.
//
// The hot probes sit on the calls of a function, not on its entry. A call is
// always emulated, and the callers that have nothing to do with buffers can be
// left alone. No probe hijacks a return address or writes to the server.
package probe

import (
	"fmt"
	"slices"

	"buftwin/internal/capture/code"
	"buftwin/internal/capture/decode"
	"buftwin/internal/capture/server"
)

// Plan is a set of probes for one running server.
type Plan struct {
	// Decoding says how to read their hits.
	Decoding decode.Config

	server      *server.Server
	version     version
	descriptors uint64
	startedAt   uint64 // the address of PgStartTime
	probes      []probe
	err         error // the first that planning met
}

type probe struct {
	name   string
	places []uint64
	body   func(*program)
}

// NewPlan studies the server's executable. It refuses one whose code is not
// shaped as the probes need.
func NewPlan(s *server.Server, pool *server.Pool, light bool) (*Plan, error) {
	if err := CheckVersion(s.Major); err != nil {
		return nil, err
	}
	v := versions[s.Major]
	p := &Plan{Decoding: decode.Config{Light: light, FixedRings: v.fixedRings}, server: s, version: v, descriptors: pool.Descriptors}
	p.startedAt = p.symbol("PgStartTime") + s.Shift
	p.planRings()
	p.planScans()
	p.planDrops()
	if light {
		p.planLookups()
	} else {
		p.planAccesses()
		p.planPins()
		p.planWrites()
	}
	return p, p.err
}

func (p *Plan) fail(err error) {
	if p.err == nil {
		p.err = err
	}
}

func (p *Plan) symbol(name string) uint64 {
	addr, err := p.server.Image.Symbol(name)
	p.fail(err)
	return addr
}

func (p *Plan) function(name string) *code.Function {
	f, err := p.server.Image.Function(name)
	if p.fail(err); err != nil {
		return &code.Function{}
	}
	return f
}

func (p *Plan) callers(name string) []*code.Function {
	callers, err := p.server.Image.Callers(p.symbol(name))
	p.fail(err)
	return callers
}

// add plans a probe whose hits have one record each.
func (p *Plan) add(name string, places []uint64, kind decode.Kind, fill func(*program)) {
	p.addProgram(name, places, func(g *program) { g.record(kind, fill) })
}

func (p *Plan) addProgram(name string, places []uint64, body func(*program)) {
	if len(places) == 0 {
		p.fail(fmt.Errorf("there is no place to probe %s; a build with link-time optimisation cannot be recorded", name))
	}
	p.probes = append(p.probes, probe{name, places, body})
}

// atEntry probes a function whose first arguments fill needs.
func (p *Plan) atEntry(name string, arguments int, kind decode.Kind, fill func(*program)) {
	p.add(name, []uint64{p.function(name).Entry(arguments)}, kind, fill)
}

// filter picks among the callers of a function.
type filter func(*code.Function) bool

func anywhere(*code.Function) bool { return true }

func (p *Plan) calls(name string, in filter) (places []uint64) {
	for _, f := range p.callers(name) {
		if in(f) {
			places = append(places, f.Calls(p.symbol(name))...)
		}
	}
	return places
}

func (p *Plan) atCalls(name string, in filter, kind decode.Kind, fill func(*program)) {
	p.add(name, p.calls(name, in), kind, fill)
}

func (p *Plan) calling(f *code.Function, name string) bool { return len(f.Calls(p.symbol(name))) > 0 }

// BufferAlloc and ExtendBufferedRelShared have no symbols, and may be inlined.
// Both enter pages in the mapping table, and only the first looks there before.

func (p *Plan) reads(f *code.Function) bool {
	return p.calling(f, "BufTableInsert") && p.calling(f, "BufTableLookup")
}

func (p *Plan) extends(f *code.Function) bool {
	return p.calling(f, "BufTableInsert") && !p.calling(f, "BufTableLookup")
}

func (p *Plan) planExtensions() {
	p.atCalls("IOContextForStrategy", p.extends, decode.Begin, func(g *program) {
		g.set(decode.AtBlock, -1)
		g.ring(arg1)
	})
}

func inserted(g *program) {
	g.copy(decode.AtTag, tagBytes, arg1, 0)
	g.keep(decode.AtID, arg3)
}

func (p *Plan) planLookups() {
	p.atCalls("BufTableLookup", p.reads, decode.Lookup, func(g *program) { g.copy(decode.AtTag, tagBytes, arg1, 0) })
	if p.version.bulkExtend {
		p.planExtensions()
		p.atCalls("BufTableInsert", p.extends, decode.Insert, inserted)
	} else {
		p.atCalls("smgrextend", anywhere, decode.Grow, (*program).storagePage)
	}
}

func (p *Plan) planAccesses() {
	if p.version.bulkExtend {
		p.planExtensions()
		p.atCalls("IOContextForStrategy", func(f *code.Function) bool { return !p.extends(f) }, decode.Begin, func(g *program) { g.ring(arg1) })
	} else {
		if !p.calling(p.function("ReadBuffer"), "ReadBufferExtended") {
			p.fail(fmt.Errorf("ReadBufferExtended is inlined into ReadBuffer, so this build can be recorded only in light mode"))
		}
		begin := func(block, ring register) func(*program) {
			return func(g *program) {
				g.keep(decode.AtBlock, block)
				g.ring(ring)
			}
		}
		p.atEntry("ReadBufferExtended", 5, decode.Begin, begin(arg3, arg5))
		p.atEntry("ReadBufferWithoutRelcache", 6, decode.Begin, begin(arg4, arg6)) // its first argument takes two registers
	}
	p.atCalls("BufTableInsert", anywhere, decode.Insert, inserted)
	p.add("StrategyRejectBuffer", p.function("StrategyRejectBuffer").Returns(), decode.Rejected, func(g *program) { g.keep(decode.AtN, result) })
	p.atCalls("StrategyFreeBuffer", anywhere, decode.Freed, func(g *program) { g.copy(decode.AtTag, descriptorHead, arg1, 0) })

	p.atCalls("_bt_getroot", anywhere, decode.RootBegin, nothing)
	var returned []uint64
	for _, f := range p.callers("_bt_getroot") {
		returned = append(returned, f.AfterCalls(p.symbol("_bt_getroot"))...)
	}
	p.add("_bt_getroot", returned, decode.RootEnd, nothing)
}

func (p *Plan) planPins() {
	var pinKind uint64
	ofBuffers := anywhere
	if p.version.pinKind != "" {
		pinKind = p.symbol(p.version.pinKind)
		ofBuffers = func(f *code.Function) bool { return f.Mentions(pinKind) }
		p.planErrorUnpins(pinKind)
	}
	add := func(name string, in filter, kind decode.Kind) {
		p.addProgram(name, p.calls(name, in), func(g *program) {
			if pinKind != 0 {
				g.require(arg3, pinKind+p.server.Shift)
			}
			g.record(kind, p.buffer(arg2))
		})
	}
	repin := p.function("IncrBufferRefCount")
	add(p.version.remember, func(f *code.Function) bool { return f != repin && ofBuffers(f) }, decode.Pin)
	add(p.version.remember, func(f *code.Function) bool { return f == repin }, decode.Repin)
	add(p.version.forget, ofBuffers, decode.Unpin)
}

// planErrorUnpins probes the callback through which an error drops pins. It has
// no symbol, but the description of the resource kind points to it.
func (p *Plan) planErrorUnpins(pinKind uint64) {
	const releaseResource = 16
	s := p.server
	callback, err := s.Word(pinKind+s.Shift+releaseResource, 8)
	p.fail(err)
	f, err := s.Image.FunctionAt(callback - s.Shift)
	if err != nil || f.Start != callback-s.Shift {
		p.fail(fmt.Errorf("%s is not laid out as in a stock PostgreSQL", p.version.pinKind))
		return
	}
	p.add("ResOwnerReleaseBufferPin", []uint64{f.Entry(1)}, decode.Unpin, p.buffer(arg1))
}

func (p *Plan) buffer(number register) func(*program) {
	return func(g *program) { g.buffer(number, p.descriptors) }
}

func (p *Plan) planWrites() {
	p.atEntry("MarkBufferDirty", 1, decode.Dirty, p.buffer(arg1))
	p.atEntry("MarkBufferDirtyHint", 1, decode.HintBit, p.buffer(arg1))
	p.atCalls(p.version.write, anywhere, decode.Write, (*program).storagePage)
}

func (p *Plan) planRings() {
	p.atCalls("StrategyGetBuffer", anywhere, decode.Victim, func(g *program) {
		if g.ring(arg1); !p.Decoding.Light {
			g.nextSlot(arg1, p.version.ringSlots)
		}
	})
	made := p.function("GetAccessStrategy").Returns()
	if p.version.fixedRings == nil {
		const sized = "GetAccessStrategyWithSize"
		p.atEntry(sized, 2, decode.RingSize, func(g *program) { g.keep(decode.AtN, arg2) })
		made = slices.Concat(made, p.function(sized).Returns())
	}
	p.add("GetAccessStrategy", made, decode.NewRing, func(g *program) { g.ring(result) })
}

func (p *Plan) planScans() {
	describe := func(scan register) func(*program) {
		return func(g *program) { g.scan(scan, p.version.scan) }
	}
	p.add("heap_beginscan", p.function("heap_beginscan").Returns(), decode.ScanBegin, describe(result))
	p.atEntry("heap_rescan", 1, decode.ScanRestart, describe(arg1))
	p.atEntry("heap_endscan", 1, decode.ScanEnd, func(g *program) { g.keepWide(decode.AtScan, arg1) })
}

func (p *Plan) planDrops() {
	// A drop's buffers go in one batch of any length; its files go one by one.
	p.atEntry("mdunlink", 3, decode.Unlink, (*program).unlinked)
	p.addProgram(p.version.truncate, p.calls(p.version.truncate, anywhere), (*program).truncated)
	p.atEntry("StrategyInitialize", 0, decode.Reset, nothing)
}
