package retry

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

var (
	stopNames = [...]string{
		"none", "final", "attempts", "timeout", "deadline", "canceled", "budget", "retry_after", "refused", "no_wait", "unsafe", "nested",
	}
	kindNames = [...]string{"none", "succeeded", "retrying", "gave_up", "store_lost", "store_back"}
)

// String returns the name in snake case, without "Stop": "budget", "no_wait".
func (s Stop) String() string { return nameOf(s, "Stop", stopNames[:]) }

// MarshalText returns the name, as [Stop.String] does.
func (s Stop) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// UnmarshalText reads a name, in any letter case.
func (s *Stop) UnmarshalText(text []byte) error { return readName(s, "Stop", stopNames[:], text) }

// String returns the name in snake case, such as "gave_up".
func (k EventKind) String() string { return nameOf(k, "EventKind", kindNames[:]) }

// MarshalText returns the name, as [EventKind.String] does.
func (k EventKind) MarshalText() ([]byte, error) { return []byte(k.String()), nil }

// UnmarshalText reads a name, in any letter case.
func (k *EventKind) UnmarshalText(text []byte) error {
	return readName(k, "EventKind", kindNames[:], text)
}

func nameOf[E ~uint8](value E, enum string, names []string) string {
	if int(value) < len(names) {
		return names[value]
	}
	return enum + "(" + strconv.Itoa(int(value)) + ")"
}

func readName[E ~uint8](value *E, enum string, names []string, text []byte) error {
	i := slices.Index(names, strings.ToLower(string(text)))
	if i < 0 {
		return fmt.Errorf("retry: unknown %s %q", enum, text)
	}
	*value = E(i)
	return nil
}
