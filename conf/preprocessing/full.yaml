defaults: [border_crop, hair_removal, shades_of_gray]
