group_by: [month(Date), Currency]
sum: [Gross, Fee, Net]
where: {Status: Completed}
