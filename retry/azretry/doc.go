// Package azretry puts a [retry.Retrier] inside the clients of the Azure SDK.
package azretry
