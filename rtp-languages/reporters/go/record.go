// Package record notes what each test of one binary runs and reads.
//
// rtp lays it over the project with -overlay, beside copies of the sources that set a flag in each function.
// It keeps to the syntax of Go 1.12, since the project's go.mod decides which is allowed.
//
// Each line that it writes is a word and its fields, between tabs. src/go/inputs/recording.rs reads them.
package record

import (
	"runtime"
	"strconv"
	"sync"
	"syscall"
	_ "unsafe" // For go:linkname.
)

const variable = "RTP_GO_RECORDS"

type source struct {
	path  string
	flags []uint8
}

var (
	lock    sync.Mutex
	sources []source
	// The reads that were written since a test last began or ended.
	known = map[read]bool{}
	write func(line []byte)
	// Whether this is the process that go test has started, and is recorded.
	isFirst bool
	// This binary, if another process of it would be followed.
	executable string
)

// The os package tells such a value of each file and variable. Go's own test cache listens in the same way.
type listener interface {
	Chdir(folder string)
	Getenv(name string)
	Open(path string)
	Stat(path string)
}

//go:linkname setListener internal/testlog.SetLogger
func setListener(listener)

// It imports nothing that could read a file, and so starts before nearly every other package.
func init() {
	var buffer [4096]byte
	if length, err := syscall.Readlink("/proc/self/exe", buffer[:]); err == nil {
		executable = string(buffer[:length])
	}
	// A test may start its own binary again. That process finds the record through a link, and adds what it reads.
	path, link, flags := executable+".rtp", "", syscall.O_WRONLY|syscall.O_APPEND|syscall.O_CLOEXEC
	if folder, isSet := syscall.Getenv(variable); isSet {
		path, link, flags = folder+"/"+strconv.Itoa(syscall.Getpid()), path, flags|syscall.O_CREAT
		_ = syscall.Unsetenv(variable)
	}
	file, err := syscall.Open(path, flags, 0600)
	if err != nil {
		return
	}
	write = func(line []byte) {
		// Nothing may follow a line that is missing, and without the last line no test has ended.
		if count, _ := syscall.Write(file, line); count != len(line) {
			write = func([]byte) {}
		}
	}
	if isFirst = link != ""; isFirst {
		here, _ := syscall.Getwd()
		write([]byte("start\t" + escaped(here) + "\n"))
		if executable == "" || syscall.Symlink(path, link) != nil {
			executable = ""
		}
	}
	setListener(reads{})
	watchNetwork()
}

// Add is called once by each source file, with its flags.
func Add(path string, flags []uint8) bool {
	lock.Lock()
	defer lock.Unlock()
	sources = append(sources, source{path, flags})
	return true
}

// Set stands for a plain assignment under -race, which would call that a race.
//
//go:norace
func Set(flag *uint8) {
	*flag = 1
}

// mark writes and clears the flags that are set, and then writes an event.
//
//go:norace
func mark(event string) {
	lock.Lock()
	defer lock.Unlock()
	if !isFirst {
		return
	}
	var lines []byte
	for _, source := range sources {
		isNamed := false
		for number := range source.flags {
			if source.flags[number] == 0 {
				continue
			}
			source.flags[number] = 0
			if !isNamed {
				lines, isNamed = append(append(lines, "ran\t"...), source.path...), true
			}
			lines = strconv.AppendInt(append(lines, '\t'), int64(number), 10)
		}
		if isNamed {
			lines = append(lines, '\n')
		}
	}
	write(append(append(lines, event...), '\n'))
	known = map[read]bool{}
}

type test interface {
	Cleanup(func())
	Name() string
}

// Begin is the first statement of a test. Another test may call that as a helper.
func Begin(t test, name, id string) {
	if isCalledByTesting() && t.Name() == name {
		mark("begin\t" + name + "\t" + id)
		t.Cleanup(func() { mark("end\t" + name) })
	}
}

// BeginExample is the same for an example, which defers the result.
func BeginExample(name, id string) func() {
	if !isCalledByTesting() {
		return func() {}
	}
	mark("begin\t" + name + "\t" + id)
	return func() { mark("end\t" + name) }
}

func isCalledByTesting() bool {
	var callers [1]uintptr
	frame, _ := runtime.CallersFrames(callers[:runtime.Callers(4, callers[:])]).Next()
	return len(frame.Function) > 8 && frame.Function[:8] == "testing."
}

// Resumed follows each call of a method named Parallel.
func Resumed(value interface{}) {
	if t, isTest := value.(test); isTest {
		mark("resumed\t" + t.Name())
	}
}

// Leaving is the last thing that TestMain does.
func Leaving(code int) int {
	mark("leaving")
	return code
}

type reads struct{}

func (reads) Chdir(string) {}

func (reads) Getenv(name string) { note(read{kind: "variable", name: name}) }

func (reads) Open(path string) { noteFile("open", path) }

func (reads) Stat(path string) { noteFile("stat", path) }

type read struct {
	kind, name string
	// A cache in one of these may keep the result.
	callers [32]uintptr
}

func noteFile(kind, path string) {
	file := read{kind: kind, name: path}
	if path == "" || path[0] != '/' {
		here, _ := syscall.Getwd()
		file.name = here + "/" + path
	}
	if syscall.Stat(file.name, new(syscall.Stat_t)) != nil {
		file.kind = "absent"
	}
	runtime.Callers(4, file.callers[:])
	note(file)
}

func note(what read) {
	lock.Lock()
	defer lock.Unlock()
	if known[what] {
		return
	}
	known[what] = true
	kind, places := what.kind, ""
	frames := runtime.CallersFrames(append([]uintptr(nil), what.callers[:]...))
	for frame, _ := frames.Next(); frame.File != ""; frame, _ = frames.Next() {
		if frame.Function == "os.StartProcess" {
			kind = "program"
			if executable != "" && (what.name == executable || what.name == "/proc/self/exe") {
				kind = "itself"
			}
		}
		places += "\t" + escaped(frame.File) + ":" + strconv.Itoa(frame.Line)
	}
	write([]byte(kind + "\t" + escaped(what.name) + places + "\n"))
}

// A name that would break its line becomes one that counts as any file.
func escaped(text string) string {
	for at := 0; at < len(text); at++ {
		if text[at] < ' ' {
			return "?"
		}
	}
	return text
}

// It is nil in a binary without the net package.
//
//go:linkname connect net.connectFunc
var connect func(int, syscall.Sockaddr) error

func watchNetwork() {
	if original := connect; original != nil {
		connect = func(socket int, address syscall.Sockaddr) error {
			if !isLocal(address) {
				note(read{kind: "network"})
			}
			return original(socket, address)
		}
	}
}

// A name server may be on this machine, but its answers are not.
func isLocal(address syscall.Sockaddr) bool {
	switch address := address.(type) {
	case *syscall.SockaddrInet4:
		return address.Port != 53 && (address.Addr[0] == 127 || address.Addr == [4]byte{})
	case *syscall.SockaddrInet6:
		return address.Port != 53 && (address.Addr == [16]byte{15: 1} || address.Addr == [16]byte{})
	}
	return true
}
