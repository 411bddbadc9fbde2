package awsretry

import (
	"context"
	"reflect"

	"github.com/aws/smithy-go/middleware"
)

// An inputStep keeps a call's input, which is out of reach by the retry step.
type inputStep struct{ params any }

// ID implements middleware.InitializeMiddleware.
func (*inputStep) ID() string { return "cloudretry.Input" }

// HandleInitialize implements middleware.InitializeMiddleware.
func (s *inputStep) HandleInitialize(ctx context.Context, in middleware.InitializeInput, next middleware.InitializeHandler) (
	middleware.InitializeOutput, middleware.Metadata, error,
) {
	s.params = in.Parameters
	return next.HandleInitialize(ctx, in)
}

// nameIn returns the name in the first of an input's fields to hold one: as a
// *string, or as the only key of a map. Reflection spares every user a
// dependency on the services' packages.
func nameIn(params any, fields ...string) string {
	input := reflect.Indirect(reflect.ValueOf(params))
	if input.Kind() != reflect.Struct {
		return ""
	}
	for _, field := range fields {
		switch v := reflect.Indirect(input.FieldByName(field)); {
		case v.Kind() == reflect.String:
			return v.String()
		case v.Kind() == reflect.Map && v.Len() == 1:
			return v.MapKeys()[0].String()
		}
	}
	return ""
}
