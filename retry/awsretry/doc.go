// Package awsretry puts a [retry.Retrier] inside the AWS SDK for Go v2.
package awsretry
