package schema

import "strings"

// typeSet is a set of JSON's types.
type typeSet uint8

const (
	stringType typeSet = 1 << iota
	integerType
	fractionType
	booleanType
	nullType
	arrayType
	objectType
	anyType = objectType<<1 - 1
)

// declaredTypes returns the types that the keywords type, enum and const of s allow.
func declaredTypes(s *value) typeSet {
	var types typeSet
	switch declared := s.get("type"); {
	case declared.is(text):
		types = typeNamed(declared.text)
	case declared.is(array):
		for _, name := range declared.items {
			types |= typeNamed(name.string())
		}
	case s.get("enum").is(array):
		for _, choice := range s.get("enum").items {
			types |= typeOfValue(choice)
		}
	case s.get("const") != nil:
		types = typeOfValue(s.get("const"))
	default:
		types = anyType
	}
	if nullable := s.get("nullable"); nullable.is(literal) && nullable.text == "true" {
		types |= nullType
	}
	return types
}

func typeNamed(name string) typeSet {
	switch strings.ToLower(name) {
	case "string":
		return stringType
	case "integer":
		return integerType
	case "number":
		return integerType | fractionType
	case "boolean":
		return booleanType
	case "null":
		return nullType
	case "array":
		return arrayType
	case "object":
		return objectType
	}
	return anyType
}

func typeOfValue(v *value) typeSet {
	switch {
	case v.is(text):
		return stringType
	case v.is(array):
		return arrayType
	case v.is(object):
		return objectType
	case v.is(number) && strings.ContainsAny(v.text, ".eE"):
		return fractionType
	case v.is(number):
		return integerType
	case v.text == "null":
		return nullType
	}
	return booleanType
}
