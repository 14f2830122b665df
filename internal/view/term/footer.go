package term

import (
	"fmt"
	"slices"
	"strings"
)

// Footer keeps lines on the screen below the cursor, and replaces them in place.
//
// The cursor stays where ordinary output goes on, and no mode stays changed between writes. So nothing has to be counted
// after a resize has rewrapped the lines, a program that asks on the terminal keeps its prompt, and a kill leaves nothing to restore.
type Footer struct{ shown []string }

const (
	saveCursor, restoreCursor = "\x1b7", "\x1b8"
	wrapOff, wrapOn           = "\x1b[?7l", "\x1b[?7h"
	eraseRight, eraseBelow    = "\x1b[K", "\x1b[J"
	down                      = "\x1b[B"
	// downOrScroll keeps the column, unlike a line feed.
	downOrScroll = "\x1bD"
)

// Erase appends to out what takes the footer off the screen. It must come before any other output.
func (f *Footer) Erase(out []byte) []byte {
	if len(f.shown) == 0 {
		return out
	}
	f.shown = nil
	// Erasing from the top left corner would make some terminals copy the screen to their history.
	return append(out, eraseRight+saveCursor+down+"\r"+eraseBelow+restoreCursor...)
}

// Draw appends to out what shows the lines, unless they are shown. The screen must have more rows than there are lines.
func (f *Footer) Draw(out []byte, lines []string) []byte {
	if len(lines) == 0 {
		return f.Erase(out)
	}
	if slices.Equal(lines, f.shown) {
		return out
	}
	f.shown = lines
	out = fmt.Appendf(out, "%s\x1b[%dA%s", strings.Repeat(downOrScroll, len(lines)), len(lines), eraseRight+saveCursor+wrapOff)
	for i, line := range lines {
		erase := eraseRight
		if i == len(lines)-1 {
			erase = eraseBelow
		}
		out = append(out, "\r\n"+erase+line...)
	}
	return append(out, wrapOn+restoreCursor...)
}
