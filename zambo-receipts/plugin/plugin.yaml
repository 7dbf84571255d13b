name: zambo-receipts
