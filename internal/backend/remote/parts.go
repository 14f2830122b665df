package remote

import (
	"context"
	"fmt"
	"strconv"

	"golang.org/x/sync/errgroup"
)

// PartName spells the number of a part, for a service that names its objects.
func PartName(number int) string { return fmt.Sprintf("%08d", number) }

// PartNumber is the inverse of PartName. It reports false for any other name.
func PartNumber(name string) (int, bool) {
	number, err := strconv.Atoi(name)
	return number, err == nil && number >= 0 && PartName(number) == name
}

// EachPart calls do for each number, several at a time, until one fails.
func EachPart(ctx context.Context, numbers []int, do func(ctx context.Context, number int) error) error {
	const atOnce = 16
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(atOnce)
	for _, number := range numbers {
		group.Go(func() error {
			if err := ctx.Err(); err != nil {
				return err
			}
			return do(ctx, number)
		})
	}
	return group.Wait()
}
