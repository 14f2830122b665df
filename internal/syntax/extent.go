package syntax

// Extent returns how deep the brackets of JSON, or of text like it, are nested, and how many commas it has.
// It is for the libraries whose parsers have no limit of their own.
func Extent[T string | []byte](src T) (deepest, commas int) {
	depth := 0
	for i := 0; i < len(src); i++ {
		switch src[i] {
		case '[', '{':
			depth++
			deepest = max(deepest, depth)
		case ']', '}':
			depth = max(0, depth-1)
		case ',':
			commas++
		case '"':
			i = endOfString(src, i)
		}
	}
	return deepest, commas
}

// endOfString returns the place of the quote that closes the one at src[i], or of the end of its line.
func endOfString[T string | []byte](src T, i int) int {
	for i++; i < len(src) && src[i] != '"' && src[i] >= ' '; i++ {
		if src[i] == '\\' {
			i++
		}
	}
	return i
}
