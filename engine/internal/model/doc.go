// Package model says what a model, a history and a reply are, in no provider's terms.
//
// The packages below it do the talking. provider turns settings and keys into a [Conversation]. openaichat,
// openairesponses, anthropic, gemini and ollama each translate one wire API, and wire holds what they share: HTTP,
// event streams, errors and the encoded history. schema rewrites tool schemas, and catalog knows limits and prices.
package model
