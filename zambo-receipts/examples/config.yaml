plugins:
  entries:
    zambo-receipts:
      settings:
        publish: false
