troupe_layer(learning FOLDERS hooks kinds USES troupe_acting)
