defects: []
